import datetime
import zipfile
from dataclasses import replace

import openpyxl
import pytest

from cutscore.data.formats.data_file import LIMITS
from tests.benchmarks.table.conftest import asked

HEADER = ["prompt", "target"]
MOMENT = datetime.datetime(2024, 3, 4, 15, 5, 9)
ACCOUNTING = '_-* #,##0.00\\ "€"_-;\\-* #,##0.00\\ "€"_-;_-* "-"??\\ "€"_-;_-@_-'


def workbook(*edits, target_format="General", **sheets):
    """Writes these sheets. Each edit replaces bytes in the saved XML, to give what other programs save."""

    def write(path):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
            sheet["B2"].number_format = target_format
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        for old, new in edits:
            assert any(old in content for content in members.values())
            members = {name: content.replace(old, new) for name, content in members.items()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return write


def one_target(value, target_format="General", *edits):
    return workbook(*edits, target_format=target_format, Data=[HEADER, ["a", value]]), "t.xlsx"


@pytest.mark.parametrize(
    ("value", "cell_format", "expected"),
    [
        ("08001", "General", "08001"),
        ("one_x000D_\ntwo", "General", "one\ntwo"),
        (True, "General", "TRUE"),
        (0, "General", "0"),
        (1500.0, "General", "1500"),
        (0.1 + 0.2, "General", "0.3"),
        (-1e-7, "General", "-0.0000001"),
        (123456789012345, "@", "123456789012345"),
        (8001, "00000", "08001"),
        (1.5, "0.00", "1.50"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (0.125, "0%", "13%"),
        (0.125, "0.0%", "12.5%"),
        (-1234567.891, "#,##0.00", "-1,234,567.89"),
        (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
        (-1234.5, "0.00;[Red]0.00", "-1234.50"),
        (-3, '"$"#,##0.00;[Red]"$"#,##0.00', "-$3.00"),
        (-3, "0;[Red]-0", "-3"),
        (3, "#,##0.00\\ [$€-407]", "3.00 €"),
        (-3, ACCOUNTING, "-3.00 €"),
        (1234567, "000-00-0000", "001-23-4567"),
        (9999, "0.00E+00", "1.00E+04"),
        (MOMENT, "mm-dd-yy", "2024-03-04"),
        (MOMENT, "m/d/yy h:mm", "2024-03-04 15:05:09"),
        (MOMENT, "dd/mm/yyyy", "04/03/2024"),
        (MOMENT, "[$-409]dddd\\, mmmm\\ d;@", "Monday, March 4"),
        (MOMENT, "d-mmm-yy h:mm AM/PM", "4-Mar-24 3:05 PM"),
        (MOMENT.time(), "mm:ss", "05:09"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(targets, value, cell_format, expected):
    assert targets(*one_target(value, cell_format)) == {"a": expected}


@pytest.mark.parametrize(
    ("value", "cell_format", "message"),
    [
        (0.5, "# ?/?", "has the format '# ?/?'"),
        (5000, "#,##0,", "has the format"),
        (5, "[>9]0;0.0", "has the format"),
        (datetime.timedelta(hours=30), "[h]:mm:ss", "has the format"),
        ("#N/A", "General", "is the error #N/A"),
        ("=1+1", "General", "is a formula with no saved result"),
    ],
)
def test_a_cell_with_no_sure_text_is_refused(refusal, value, cell_format, message):
    assert f"in row 2 of the sheet 'Data', the column 'target' {message}" in refusal(*one_target(value, cell_format))


def test_a_formulas_saved_result_is_read_unless_it_is_a_placeholder(targets, refusal):
    zero, calculated = (b"<v />", b"<v>0</v>"), (b'fullCalcOnLoad="1"', b"")
    assert targets(*one_target("=1-1", "General", zero, calculated)) == {"a": "0"}
    assert "no saved result" in refusal(*one_target("=1+1", "General", zero))


def test_a_sheet_gives_the_examples_of_its_csv(table):
    rows = [["Tickets"], [], [None, "Question", "ANSWER ", "note"], [None, "a", 1.5, "=1+1"], [], [None, "b", "NA"]]
    book = workbook((b'ref="A1:D6"', b'ref="A1:A1"'), Notes=[["Read me"]], Data=rows, hidden=[HEADER, ["c", "d"]])
    assert asked(table(book, "t.xlsx")) == asked(table("prompt,target\na,1.5\nb,NA"))


def test_one_of_several_tables_must_be_chosen(targets, refusal):
    book = workbook(May=[HEADER, ["a", "b"]], June=[HEADER, ["c", "d"]])
    assert "the sheets 'May', 'June' each hold a table" in refusal(book, "t.xlsx")
    assert "no sheet 'July'; it has 'May', 'June'" in refusal(book, "t.xlsx", sheet="July")
    assert targets(book, "t.xlsx", sheet="june") == {"c": "d"}


def test_a_number_cell_is_not_misread_under_a_decimal_comma(targets):
    book = workbook(Data=[HEADER, ["a", 1.234], ["b", "1,5"]])
    assert targets(book, "t.xlsx", reward="numeric") == {"a": "1.234", "b": "1,5"}
    assert targets(book, "t.xlsx", decimal_mark=",") == {"a": "1,234", "b": "1,5"}


def test_a_damaged_or_oversized_workbook_is_refused(refusal):
    def oversized(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("xl/worksheets/sheet1.xml", bytes(LIMITS.most_bytes + 1))

    assert "its unpacked size is over the limit" in refusal(oversized, "t.xlsx")
    assert "cannot be read as xlsx" in refusal("prompt,target\na,b", "t.xlsx")
    assert "cannot be read as xlsx" in refusal(*one_target("b", "General", (b"</sheetData>", b"")))


def test_too_many_rows_are_refused(refusal, monkeypatch):
    monkeypatch.setattr("cutscore.benchmarks.table.contents.LIMITS", replace(LIMITS, most_rows=1))
    assert "more than the limit of 1 rows" in refusal(workbook(Data=[HEADER, ["a", 1], ["b", 2]]), "t.xlsx")


def test_empty_rows_and_other_sheets_do_not_count_against_the_limit(targets, monkeypatch):
    monkeypatch.setattr("cutscore.benchmarks.table.contents.LIMITS", replace(LIMITS, most_rows=2))
    empty = b'<row><c s="0"/><c t="str"><f>""</f><v></v></c></row>' * 5
    book = workbook((b"</sheetData>", empty + b"</sheetData>"), Log=[[1]] * 9, Data=[HEADER, ["a", 1], ["b", 2]])
    assert targets(book, "t.xlsx") == {"a": "1", "b": "2"}


@pytest.mark.parametrize(
    ("value", "cell_format", "is_hidden"),
    [
        *[(12.5, "0", True), (0.125, "0%", True), (1234.567, ACCOUNTING, True), (12345, "0.0E+00", True)],
        *[(12.5, "0.00", False), (0.125, "0.0%", False), (-1234.5, ACCOUNTING, False), (0.1 + 0.2, "0.0", False)],
        *[(12000, "0.0E+00", False), (0, "#,##0", False), (12.5, "General", False)],
    ],
)
@pytest.mark.parametrize("args", [{"reward": "numeric", "decimal_mark": "."}, {"target_columns": "target"}])
def test_a_format_may_not_hide_digits_of_a_number_that_is_compared(table, refusal, args, value, cell_format, is_hidden):
    file = workbook(data=[HEADER, ["q", value]], target_format=cell_format), "t.xlsx"
    assert table(*file).examples()
    if is_hidden:
        assert "its format hides further digits" in refusal(*file, **args)
    else:
        assert table(*file, **args).examples()


@pytest.mark.parametrize("value", [-3, 0])
def test_a_format_may_not_turn_a_field_into_text_that_no_number_matches(refusal, value):
    file = workbook(data=[HEADER, ["q", value]], target_format='_($* 0.00_);_($* \\(0.00\\);_($* "-"??_)'), "t.xlsx"
    assert "give it a plain number format" in refusal(*file, target_columns="target")
