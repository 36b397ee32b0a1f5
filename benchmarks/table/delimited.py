"""Reads CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cutscore import InputError
from cutscore.benchmarks.table.cells import is_blank
from cutscore.benchmarks.table.columns import Columns, Line, Sheet, filled, sheet_of, split_at_header
from cutscore.benchmarks.table.limits import MOST_BYTES, limited

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_QUOTING = 'put the cell in double quotes, and write each " inside it as ""'


def read_delimited(text: str, columns: Columns, delimiter: str | None) -> Sheet:
    with _long_cells():
        lines = list(limited(filled(_lines(text, delimiter or _delimiter_of(text, columns)))))
    header, body = split_at_header(lines, columns)
    sheet = sheet_of(header, body, columns)
    _check_widths(header, body)
    return sheet


def place_of_end(text: str, columns: Columns, delimiter: str | None) -> str:
    """The row in which the start of a file breaks off."""
    with _long_cells():
        *_, last = limited(filled(_lines(text + "?", delimiter or _delimiter_of(text, columns), strict=False)))
    return last.place


@contextmanager
def _long_cells() -> Iterator[None]:
    previous = csv.field_size_limit(MOST_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _delimiter_of(text: str, columns: Columns) -> str:
    """The one under which the header is found. Unlike counting marks, this cannot be misled by what the cells hold."""
    if hint := _EXCEL_HINT.match(text):
        return hint[1]

    def likeness(delimiter: str) -> tuple[int, int]:
        header = columns.header_of(filled(_lines(text[:1_000_000], delimiter, strict=False)))
        return columns.likeness(header) if header else (0, 0)

    return max(_DELIMITERS, key=likeness)


def _lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    stream = io.StringIO(text)
    hidden = bool(_EXCEL_HINT.match(text) and stream.readline())  # Excel neither shows nor numbers that line
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    row, first_line = 0, hidden + 1
    try:
        for row, cells in enumerate(reader, start=1):
            if cells:
                yield Line(_place(row, first_line), cells)
            first_line = hidden + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{_place(row + 1, first_line)} has a quote that is never closed, or text after a closing quote; {_QUOTING}"
        ) from None


def _place(row: int, line: int) -> str:
    """The row as a spreadsheet numbers it, and the line as an editor does where that differs."""
    return f"row {row}" if row == line else f"row {row} (line {line})"


def _check_widths(header: Line, body: Sequence[Line]) -> None:
    """A separator too many or too few moves cells into the wrong columns, where they would look like data."""
    named = max(place for place, name in enumerate(header.names(), start=1) if name)
    widths = {len(line.cells) for line in body}
    # A separator may end every row but not the header, or the header alone.
    width = min(widths) if len(widths) == 1 and min(widths) >= named else len(header.cells)
    for line in body:
        if len(line.cells) != width or not all(map(is_blank, line.cells[named:])):
            raise InputError(
                f"{line.place} has {len(line.cells)} cell{'s' * (len(line.cells) != 1)}, but the header names {named} "
                "columns. Give each column a name and a cell; "
                f"where a cell holds the separator or a line break, {_QUOTING}"
            )
