import gzip
import os
import subprocess
import sys

import pyarrow as pa
import pytest
from pyarrow import parquet

from cutscore import InputError
from cutscore.benchmarks.dataset_files import files_of, read_blocks

ROWS = [{"id": "007", "label": "NA"}, {"id": "2019-02-13", "label": "a, b\nc"}]
CSV = 'id,label\n007,NA\n2019-02-13,"a, b\nc"\n'
JSONL = '{"id": "007", "label": "NA"}\n{"id": "2019-02-13", "label": "a, b\\nc"}\n'


def read(file):
    blocks = list(read_blocks(file, ["id", "label"]))
    rows = [
        dict(zip(block.columns, row, strict=True))
        for block in blocks
        for row in zip(*block.columns.values(), strict=True)
    ]
    return rows, [number for block in blocks for number in block.numbers]


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "content", "numbers"),
    [
        ("d.csv", CSV, [2, 3]),
        ("d [1].CSV", "\ufeff" + CSV.replace("\n", "\r\n"), [2, 3]),
        ("d.csv", 'Export, of today\n\n ID ;"Label";\n;;\n007;NA;\n\n2019-02-13;"a, b\nc";', [5, 7]),
        ("d.tsv", 'id\tlabel\n007\tNA\n2019-02-13\t"a, b\nc"\n', [2, 3]),
        ("d.csv.gz", gzip.compress(CSV.encode()), [2, 3]),
        ("d.jsonl", JSONL, [1, 2]),
        ("d.jsonl", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n").replace('"id"', '"Id "', 1), [2, 4]),
        ("d.json", "[\n" + JSONL.replace("\n", ",\n", 1) + "]", [1, 2]),
    ],
    ids=range(8),
)
def test_cells_stay_as_written_and_know_their_line(tmp_path, name, content, numbers):
    assert read(saved(tmp_path, name, content)) == (ROWS, numbers)


def test_parquet_rows_are_counted_across_blocks(tmp_path):
    parquet.write_table(pa.table({"ID": range(4500), "label": [None, "x", "y"] * 1500}), tmp_path / "d.parquet")
    rows, numbers = read(tmp_path / "d.parquet")
    assert numbers == [row["id"] + 1 for row in rows] == list(range(1, 4501))
    assert rows[-3] == {"id": 4497, "label": None}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.txt", CSV, r"is not a \.parquet"),
        ("d.csv", "", "has no rows"),
        ("d.csv", "id,label\n", "has no rows"),
        ("d.jsonl", "\n", "has no rows"),
        ("d.csv", "id,lable\n1,2\n", "no column 'label'. Found: id, lable"),
        ("d.csv", "id,label,Label\n1,2,3\n", "row 1: two columns are named 'label'"),
        ("d.csv", CSV + "1,2,3\n", "row 5: 3 cells under 2"),
        ("d.csv", CSV + "1\n", "row 5: 1 cells under 2"),
        ("d.csv", CSV + '1,"open\n2,x\n', "row 5: unexpected end"),
        ("d.csv", "id,label\n1,café\n".encode("cp1252"), "not UTF-8"),
        ("d.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("d.jsonl", JSONL + '\n{"id": ', "row 4: not JSON Lines"),
        ("d.jsonl", JSONL + "3\n", "row 3: a row must be a JSON object"),
        ("d.json", "[" * 100_000, "row 1: not JSON Lines"),
        ("d.parquet", CSV, "cannot read"),
        ("d.csv.gz", gzip.compress(CSV.encode())[:-12], "cannot read"),
    ],
    ids=range(16),
)
def test_a_fault_is_one_message(tmp_path, name, content, message, capfd):
    with pytest.raises(InputError, match=message) as caught:
        read(saved(tmp_path, name, content))
    assert name in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_a_changed_file_is_read_anew_though_its_size_and_time_are_the_same(tmp_path):
    for label in "ab":
        os.utime(file := saved(tmp_path, "d.csv", f"id,label\n1,{label}\n"), (1, 1))
        assert read(file)[0] == [{"id": "1", "label": label}]


def test_local_files_cause_no_connection_output_or_cache(tmp_path):
    parquet.write_table(pa.Table.from_pylist(ROWS), tmp_path / "d.parquet")
    code = """
import os, pathlib, sys
sys.addaudithook(lambda event, _: event in ("socket.getaddrinfo", "socket.connect") and os._exit(9))
from cutscore.benchmarks.dataset_files import read_blocks
assert all(list(read_blocks(pathlib.Path(name), ["id"])) for name in sys.argv[1:])
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", code, tmp_path / "d.parquet", saved(tmp_path, "d.jsonl", JSONL)],
        env=environment | {"HF_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not (tmp_path / "home").exists()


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
