"""Reads CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import count, islice

from cutscore import InputError
from cutscore.core.plurals import counted
from cutscore.data.formats.cells import Sheet, is_blank
from cutscore.data.formats.data_file import DataFile
from cutscore.data.formats.grid import GridLine, sheet_of

_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_TEXT_LINE = re.compile(r".+\n?|\n")
_QUOTING = 'put the cell in double quotes, and write each " inside it as ""'


def read_delimited(file: DataFile) -> Sheet:
    text = file.text()
    header, body = file.search.split(_lines(text, _delimiter_of(text, file)))
    if file.lenient:  # Excel leaves out the empty cells at the ends of some rows
        body = (GridLine(line.place, [*line.cells, *[""] * (len(header.cells) - len(line.cells))]) for line in body)
    return sheet_of(header, _of_one_width(header, body))


def _delimiter_of(text: str, file: DataFile) -> str:
    """The one under which the header is found. Unlike counting marks, this cannot be misled by what the cells hold."""
    if file.delimiter:
        return file.delimiter
    if hint := _EXCEL_HINT.match(text):
        return hint[1]

    def likeness(delimiter: str) -> tuple[int, ...]:
        lines = _lines(text[:1_000_000], delimiter, strict=False)
        if width := len(file.search.given):
            top = [line.cells for line in islice(lines, 50)]
            fitting = sum(len(cells) >= width and all(map(is_blank, cells[width:])) for cells in top)
            return fitting, sum(width > 1 and len(cells) > 1 for cells in top)
        header = file.search.header_of(lines)
        return file.search.likeness(header) if header else (0, 0)

    return max("\t,;|" if file.suffix == ".tsv" else ",;\t|", key=likeness)


def _lines(text: str, delimiter: str, *, strict: bool = True) -> Iterator[GridLine]:
    stream = (line[0] for line in _TEXT_LINE.finditer(text))
    hidden = bool(_EXCEL_HINT.match(text) and next(stream))  # Excel neither shows nor numbers that line
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for row in count(1):
        first_line = hidden + reader.line_num + 1
        # The limit belongs to the whole process, so it is lifted for no longer than one row.
        usual_limit = csv.field_size_limit(len(text))
        try:
            cells = next(reader, None)
        except csv.Error:
            raise InputError(
                f"{_place(row, first_line)} has a quote that is never closed, or text after a closing quote; {_QUOTING}"
            ) from None
        finally:
            csv.field_size_limit(usual_limit)
        if cells is None:
            return
        if any(map(str.strip, cells)):
            yield GridLine(_place(row, first_line), cells)


def _place(row: int, line: int) -> str:
    """The row as a spreadsheet numbers it, and the line as an editor does where that differs."""
    return f"row {row}" if row == line else f"row {row} (line {line})"


def _of_one_width(header: GridLine, body: Iterable[GridLine]) -> Iterator[GridLine]:
    """A separator too many or too few moves cells into the wrong columns, where they would look like data."""
    named = max(place for place, name in enumerate(header.names(), start=1) if name)

    def fault(line: GridLine) -> InputError:
        return InputError(
            f"{line.place} has {counted(len(line.cells), 'cell')}, but the header names {named} "
            f"columns. Give each column a name and a cell; where a cell holds the separator or a line break, {_QUOTING}"
        )

    # Rows are compared with the first, since a separator may end every row but not the header, or the header alone.
    first = None
    for line in body:
        first = first or line
        if len(line.cells) < named or not all(map(is_blank, line.cells[named:])):
            raise fault(line)
        if len(line.cells) != len(first.cells):
            raise fault(first if len(line.cells) == len(header.cells) else line)
        yield line
