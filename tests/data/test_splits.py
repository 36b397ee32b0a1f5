import pytest

from cutscore import InputError
from cutscore.data.splits import files_of


def folder_with(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("names", "split", "chosen", "has_splits"),
    [
        ("train.jsonl valid.jsonl notes.json", "validation", "valid.jsonl", True),
        ("d/validation-0-of-1.parquet d/test-0-of-1.parquet", "valid", "d/validation-0-of-1.parquet", True),
        ("test/0.csv test/1.csv train/0.csv test/.cache/2.csv", "test", "test/0.csv test/1.csv", True),
        ("test/train.csv test/Test.csv", "test", "test/Test.csv", True),
        ("latest.csv train_and_test.csv README.md", "test", "latest.csv train_and_test.csv", False),
    ],
)
def test_files_of_a_split(tmp_path, names, split, chosen, has_splits):
    assert files_of(folder_with(tmp_path, names), split) == ([tmp_path / name for name in chosen.split()], has_splits)


@pytest.mark.parametrize(
    ("names", "message"),
    [("README.md", "holds no"), ("train.csv", "no test split; it has train"), ("test.csv test.jsonl", "may be copies")],
)
def test_a_folder_without_one_clear_split_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        files_of(folder_with(tmp_path, names), "test")
