"""The spreadsheet in which people label responses: how it is written, and how it is read back."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.escaping import one_line, printable
from cutscore.data.formats.cells import Row, Unreadable, fold
from cutscore.data.formats.data_file import DataFile, Limits, with_line_feeds
from cutscore.data.formats.delimited import read_delimited
from cutscore.data.formats.grid import HeaderSearch
from cutscore.data.formats.reading import DELIMITED, SUFFIXES, read_sheet
from cutscore.runs.labels import Item, Mark

_READ_BACK = ("key", "label")
_LABELS = {"": None} | dict.fromkeys(("yes", "y", "true"), True) | dict.fromkeys(("no", "n", "false"), False)
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,20})(?:\.0+)?")
_LIMITS = Limits(most_bytes=500_000_000, most_rows=1_000_000)
_FORMULA = re.compile(r"\s*[=+\-@]")
# A spreadsheet that expects another separator ignores our quotes, and starts cells at these places too.
_INNER_FORMULA = re.compile(r'(?<=[;\t\n])(?="*[=+\-@])')
_LONGEST_CELL = 32_000  # in UTF-16 units; Excel spills a cell of more than 32,767 into the rows below


def write_sheet(path: Path, items: Iterable[Item]) -> None:
    """Writes the rows as CSV that a spreadsheet shows as text. It replaces no file but an unused sheet."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"the sheet is CSV, so {path} must end in .csv")
    if path.exists() and path.stat().st_size and not _is_unused(path):
        raise InputError(f"{path} holds labels or other work, and is left as it is. Choose another file with -o.")
    rows = [list(map(_as_text, item)) for item in items]
    path.parent.mkdir(parents=True, exist_ok=True)
    # Excel takes a file for UTF-8 only by its byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([Item._fields, *rows])


def read_marks(path: Path) -> list[Mark]:
    """The sheet's rows, with each key once. Raises `InputError`."""
    try:
        rows = [_mark(row) for row in _rows(path)]
        if all(mark.label is None for mark in rows):
            raise InputError("it has no labels yet; write yes or no in the column label, or a number for a scale")
        marks: dict[str, Mark] = {}
        for mark in rows:
            first = marks.get(mark.key)
            if first and len({first.label, mark.label} - {None}) > 1:
                raise InputError(f"{first.place} and {mark.place} have the same key and different labels")
            if mark.key and (not first or first.label is None):
                marks[mark.key] = mark
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return list(marks.values())


def _as_text(text: str) -> str:
    cell = printable(with_line_feeds(text))
    cell = _INNER_FORMULA.sub(" ", "'" + cell if _FORMULA.match(cell) else cell)
    if len(units := cell.encode("utf-16-le")) <= 2 * _LONGEST_CELL:
        return cell
    start, end = (half.decode("utf-16-le", "ignore") for half in (units[:_LONGEST_CELL], units[-_LONGEST_CELL:]))
    return f"{start}\n[too long for a cell; `cutscore show` prints it whole] {end}"


def _is_unused(path: Path) -> bool:
    """Whether it is a sheet of ours with no label, and no column that someone added."""
    try:
        return all({*row.cells, "context"} == set(Item._fields) and _mark(row).label is None for row in _rows(path))
    except InputError:
        return False


def _rows(path: Path) -> Iterator[Row]:
    try:
        with path.open("rb") as stream:
            is_utf16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # Excel's "Unicode Text"
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    # Keys and labels are ASCII, so it does not matter in which code page the other cells were saved.
    search = HeaderSearch([[name] for name in _READ_BACK])
    file = DataFile(path=path, limits=_LIMITS, search=search, encoding="utf-16" if is_utf16 else "utf-8", lenient=True)
    if file.suffix not in (*SUFFIXES, ".txt"):
        raise InputError("save it as CSV or xlsx")
    sheet = read_delimited(file) if file.suffix in (*DELIMITED, ".txt") else read_sheet(file)
    for name in _READ_BACK:
        if sheet.names is not None and (count := list(map(fold, sheet.names)).count(name)) != 1:
            raise InputError(f"{sheet.place} needs one column named {name}, and has {count}")
    return iter(sheet.rows)


def _mark(row: Row) -> Mark:
    cells = {fold(name): cell for name, cell in row.cells.items()}
    for name in _READ_BACK:
        if isinstance(cell := cells.get(name), Unreadable):
            raise InputError(f"the {name} in {row.place} {cell.reason}")
    key, label = ("" if cells.get(name) is None else fold(str(cells[name])) for name in _READ_BACK)
    if not ((number := _WHOLE_NUMBER.fullmatch(label)) or label in _LABELS):
        raise InputError(
            f"{row.place} has the label {one_line(label, 40)!r}; write yes or no, or a whole number for a scale, "
            "or leave it empty"
        )
    if label and not key:
        raise InputError(f"{row.place} has a label and no key")
    return Mark(row.place, key, int(number[1]) if number else _LABELS[label])
