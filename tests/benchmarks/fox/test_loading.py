import json
from pathlib import Path

import pytest

from cutscore import Image, InputError
from cutscore.benchmarks.fox.benchmark import Fox
from tests.benchmarks.fox.layouts import (
    ENGLISH_PAGES,
    IMAGE_FOLDERS,
    images_of,
    layout,
    record,
    under,
    whole_layout,
    write_folder,
    write_zip,
    zipped,
)
from tests.support.hub import MockHub

ONE_PAGE = layout("en_page_ocr", [record()])
VQA = "encn-multi-8page-cross-vqa"
either_form = pytest.mark.parametrize("write", [write_folder, write_zip])


def english_pages(source):
    return Fox(source=str(source), **ENGLISH_PAGES).examples()


def contents(benchmark):
    return [
        (each.id, each.target, each.tags, each.cluster, each.data, images_of(each)) for each in benchmark.examples()
    ]


def test_each_file_is_read_with_its_own_images(tmp_path):
    examples = Fox(source=write_folder(tmp_path, whole_layout(1))).examples()
    assert {each.id: images_of(each)[0] for each in examples} == {
        f"{stem}-1": f"{folder}/1.png" for stem, folder in IMAGE_FOLDERS.items()
    }


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(write_zip, id="a zip"),
        pytest.param(lambda path, files: write_zip(path, under("top", files)), id="a zip with a top folder"),
        pytest.param(lambda path, files: write_folder(path, under("top", files)), id="where it was unpacked"),
        pytest.param(lambda path, files: str(Path(write_zip(path, files)).parent), id="the folder of the zip"),
        pytest.param(
            lambda path, files: write_zip(path, {name.replace("/", "\\"): data for name, data in files.items()}),
            id="zipped on Windows",
        ),
        pytest.param(
            lambda path, files: write_zip(path, {**under("top", files), "__MACOSX/top/._en_page_ocr.json": b"x"}),
            id="zipped on macOS",
        ),
    ],
)
def test_every_form_of_a_source_gives_the_same_examples(tmp_path, write):
    expected = contents(Fox(source=write_folder(tmp_path / "plain", whole_layout())))
    assert contents(Fox(source=write(tmp_path / "other", whole_layout()))) == expected


@either_form
def test_collecting_reads_no_image(tmp_path, write, monkeypatch):
    source, read, opened = write(tmp_path, ONE_PAGE), Image.read, []
    monkeypatch.setattr(Image, "read", lambda file: opened.append(file.member or file.path.name) or read(file))
    (example,) = english_pages(source)
    assert opened == ["en_page_ocr.json"]
    assert isinstance(example.messages[-1]["content"][0], Image)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(tmp_path, encoding):
    text = json.dumps([record(label="天气")], ensure_ascii=False, indent=1).replace("\n", "\r\n")
    (example,) = english_pages(write_folder(tmp_path, {**ONE_PAGE, "en_page_ocr.json": text.encode(encoding)}))
    assert example.target == "天气"


@either_form
@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (["set/p10.png", "set/p2.png"], ["set/p10.png", "set/p2.png"]),
        ("set", ["set/p1.png", "set/p2.png", "set/p10.png"]),
        ("set/", ["set/p1.png", "set/p2.png", "set/p10.png"]),
        ("set/p2.png", ["set/p2.png"]),
    ],
)
@pytest.mark.parametrize("label", ["Page 2", " page 2.\n", "2", 2])
def test_forms_of_a_multi_page_record(tmp_path, write, image, expected, label):
    names = ["set/p10.png", "set/p2.png", "set/p1.png", "set/._p1.png", "set/Thumbs.db"]
    benchmark = Fox(source=write(tmp_path, layout(VQA, [record(image, label)], names)), subtasks=["cross_page_vqa"])
    (example,) = benchmark.examples()
    assert images_of(example) == [f"pdfpng_encn_multi_8page/{name}" for name in expected]
    assert benchmark.score(example, r"\boxed{2}").reward == 1


@pytest.mark.parametrize("label", ["the first", "Page 0", "Page 3", "1 or 2"])
def test_a_label_that_names_no_page_is_refused(tmp_path, label):
    source = write_folder(tmp_path, layout(VQA, [record(["1.png", "1.png"], label)]))
    with pytest.raises(InputError, match=r"record 1: the label .* must name one of the pages"):
        Fox(source=source, subtasks=["cross_page_vqa"]).examples()


@either_form
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("text", "must have the form"),
        ({"image": "1.png"}, "must have the form"),
        ({"image": "1.png", "conversations": record()["conversations"][::-1]}, "must have the form"),
        (record(label=None), "must have the form"),
        (record(None), "must have the form"),
        (record([]), "must have the form"),
        (record(["1.png", 2]), "is missing"),
        (record("2.png"), "the image 'en_pdf_png/2.png' is missing"),
        (record("x" * 5000), "is missing"),
        (record("empty.png"), "'en_pdf_png/empty.png' is missing or empty"),
        (record("../../outside.png"), "is missing"),
        (record("..\\..\\outside.png"), "is missing"),
        (record("C:outside.png"), "is missing"),
        (record("/outside.png"), "is missing"),
    ],
)
def test_a_bad_record_is_named(tmp_path, write, row, message):
    (tmp_path / "outside.png").write_bytes(b"private")
    files = {**ONE_PAGE, "en_page_ocr.json": json.dumps([record(), row]).encode(), "en_pdf_png/empty.png": b""}
    with pytest.raises(InputError, match=f"en_page_ocr.json in .*, record 2: .*{message}"):
        english_pages(write(tmp_path / "source", files))


@either_form
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"en_page_ocr.json": b"[{"}, "is not JSON.*line 1 column 3"),
        ({"en_page_ocr.json": '["天气"]'.encode("gbk")}, "is not JSON in UTF-8"),
        ({"en_page_ocr.json": b"[]"}, "one or more records"),
        ({"en_page_ocr.json": b'{"image": "1.png"}'}, "one or more records"),
        ({"cn_page_ocr.json": b"[]"}, "has no en_page_ocr.json.*subtasks and languages"),
        ({"notes.json": b"[]"}, "Fox's JSON files"),
        (under("a", ONE_PAGE) | under("b", ONE_PAGE), "both 'a' and 'b'"),
    ],
)
def test_a_bad_source_is_named(tmp_path, write, files, message):
    with pytest.raises(InputError, match=message):
        english_pages(write(tmp_path, files))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-30], "not a zip file.*focus_benchmark_test.zip or its folder"),
        (lambda content: content[:50] + bytes(9) + content[59:], "cannot read en_page_ocr.json"),
    ],
)
def test_a_damaged_zip_is_refused(tmp_path, damage, message):
    (tmp_path / "fox.zip").write_bytes(damage(zipped(ONE_PAGE)))
    with pytest.raises(InputError, match=message):
        english_pages(tmp_path / "fox.zip")


@pytest.mark.parametrize("name", ["en_page_ocr.json", "en_pdf_png", "en_pdf_png/1.png"])
def test_a_link_may_point_inside_the_source_but_not_outside(tmp_path, name):
    source = Path(write_folder(tmp_path / "source", ONE_PAGE))
    (source / name).symlink_to((source / name).rename(source / "moved"))
    (tmp_path / "alias").symlink_to(source)
    assert images_of(english_pages(tmp_path / "alias")[0]) == ["en_pdf_png/1.png"]
    (source / "moved").symlink_to((source / "moved").rename(tmp_path / "moved"))
    with pytest.raises(InputError, match="points outside the source"):
        english_pages(source)


def test_the_hubs_zip_is_downloaded_once_and_read_in_place(tmp_path):
    commit = "d6c6f5202d61bf28c8cf9b7b777754dc9bbdc0e0"
    files = {"focus_benchmark_test.zip": zipped(under("focus_benchmark_test", whole_layout())), "README.md": b"Fox"}
    with MockHub() as hub:
        hub.publish("ucaslcl/Fox_benchmark_data", files, commit)
        for benchmark in (Fox(), Fox(revision="main")):
            assert contents(benchmark) == contents(Fox(source=write_folder(tmp_path, whole_layout())))
            assert benchmark.scoring_settings() == {"source": "hub", "revision": commit, "protocol": "standard"}
        assert hub.downloads == ["focus_benchmark_test.zip"]


def test_an_unreachable_hub_names_the_other_sources():
    with MockHub() as hub:
        hub.refuse_connections()
        with pytest.raises(InputError, match=r"source=sample.*local"):
            Fox().examples()
