import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from cutscore import InputError
from cutscore.cli.label_sheet import read_marks, write_sheet
from cutscore.runs.labels import Item

FILLED = [
    ["key", "response", "label"],
    ["k1", 'Déjà,\nvu; "€"', "yes"],
    ["k2", "b", ""],
    ["k3", "c", "no"],
    ["k4", "", ""],
]
MARKS = [("k1", True), ("k2", None), ("k3", False), ("k4", None)]


def item(text):
    return Item("k1", "b", text, "c", text, text, text, text, text)


def as_text(rows, **dialect):
    csv.writer(stream := io.StringIO(), **dialect).writerows(rows)
    return stream.getvalue()


def cells(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


def marks(path):
    return [(mark.key, mark.label) for mark in read_marks(path)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sheets")


@given(st.text() | st.text('=+-@;,"\t\r\n a\0\ud800'))
def test_no_text_becomes_a_formula_or_breaks_its_row(folder, text):
    (sheet := folder / "any.csv").unlink(missing_ok=True)
    write_sheet(sheet, [item(text)])
    header, row = cells(sheet)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    for other in ";\t":
        assert not any(cell.startswith(tuple("=+-@")) for line in cells(sheet, delimiter=other) for cell in line)
    sheet.write_bytes(as_text([header, [*row[:-1], "no"]]).encode())
    assert marks(sheet) == [("k1", False)]


def test_excel_finds_its_mark_and_no_cell_too_long(tmp_path):
    write_sheet(sheet := tmp_path / "new/labels.csv", [item("Déjà 中"), item("start" + "😀" * 20_000 + "end")])
    _, plain, long = cells(sheet)
    assert (sheet.read_bytes()[:3], plain[6]) == (b"\xef\xbb\xbf", "Déjà 中")
    assert len(long[6].encode("utf-16-le")) <= 2 * 32_767
    assert re.fullmatch(r"start😀+\n\[too long.*end", long[6])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_text(FILLED).encode("utf-8-sig")),
        ("a.csv", as_text(FILLED, delimiter=";").encode("cp1252")),
        ("a.CSV", as_text(FILLED, lineterminator="\r", quoting=csv.QUOTE_ALL).encode("mac-roman")),
        ("a.txt", as_text(FILLED, delimiter="\t").encode("utf-16")),
        ("a.csv", b"key,response,label\nk1,a,yes\nk2,b\nk3,c,no\nk4"),
        ("a.csv", b"Table 1\n\n Label ,KEY,Notes\nTRUE,K1,\n,,\n ,k2,unsure\n No ,k3 ,\n,,done\n,k4"),
        ("a.csv", b"key,label\nk1,\nk2,\nk3,0\nk1,1\nk3,n\nk1,\nk4,"),
    ],
    ids=["marked", "european", "old mac", "unicode text", "short rows", "edited", "two joined"],
)
def test_it_is_read_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert marks(tmp_path / name) == MARKS


def test_it_is_read_from_a_workbook(tmp_path):
    book = Workbook()
    for row in [FILLED[0], ["k1", "a", True], ["k2"], ["k3", "c", 0], ["k4"]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert marks(tmp_path / "a.xlsx") == MARKS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "key,label\nk1,yes\nk2,maybe", "row 3 has the label 'maybe'"),
        ("a.csv", "key,label\n,yes", "row 2 has a label and no key"),
        ("a.csv", "key,label\nk1,yes\nk1,no", "row 2 and row 3 have the same key and different labels"),
        ("a.csv", "key,label\nk1,", "no labels yet"),
        ("a.csv", "key,verdict\nk1,yes", "one column named label, and has 0"),
        ("a.csv", "key,label,Label\nk1,yes,no", "one column named label, and has 2"),
        ("a.csv", "key,response,label\nk1,a,no,yes", "row 2 has 4 cells"),
        ("a.ods", "", "save it as CSV or xlsx"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_marks(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        as_text([Item._fields, item("a")._replace(label="yes")], delimiter=";"),
        as_text([Item._fields, item("a")._replace(label="unsure")]),
        as_text([[*Item._fields, "Ann"], [*item("a"), "yes"]]),
        "prompt,target\na,b",
    ],
    ids=["a label", "an odd label", "a column of their own", "another table"],
)
def test_work_is_never_overwritten(tmp_path, content):
    (sheet := tmp_path / "labels.csv").write_bytes(content.encode())
    with pytest.raises(InputError, match="is left as it is"):
        write_sheet(sheet, [item("b")])
    assert sheet.read_bytes() == content.encode()
