"""Reads Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from cutscore import InputError
from cutscore.data.formats.cells import Cell, Sheet, Unreadable, fold, is_blank, listed
from cutscore.data.formats.data_file import DataFile
from cutscore.data.formats.excel_display import shown, unknown_format
from cutscore.data.formats.grid import GridLine, HeaderSearch, sheet_of

# Excel writes a carriage return as _x000D_, and openpyxl leaves it so.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
_ASKS_FOR_CALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def read_workbook(file: DataFile) -> Sheet:
    path, limits = file.path, file.limits
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()), "its unpacked size")
            calculated = not _ASKS_FOR_CALCULATION.search(archive.read("xl/workbook.xml"))
        # openpyxl warns of styles and extensions that it drops, none of which holds a value.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
            grids = [_Grid(path, page, calculated) for page in _pages(stream, data_only=True)]
            sheet = sheet_of(*file.search.split(_choose(grids, file.search, file.sheet).lines()))
            return replace(sheet, rows=list(limits.limited(sheet.rows)))  # while the file is open
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(f"it cannot be read as xlsx ({error}); save it from Excel again, with no password") from None


def _pages(file: Any, *, data_only: bool) -> list[Any]:
    pages = list(load_workbook(file, read_only=True, data_only=data_only, keep_links=False).worksheets)
    for page in pages:
        page.reset_dimensions()  # some programs state too small a size, which would drop rows
    return pages


class _Grid:
    def __init__(self, path: Path, page: Any, calculated: bool) -> None:
        self._path, self._page, self._calculated = path, page, calculated
        self.title: str = page.title
        self.visible: bool = page.sheet_state == "visible"

    def lines(self) -> Iterator[GridLine]:
        for number, row in enumerate(self._page.iter_rows(), start=1):
            cells = list(map(self._cell, row))
            if not all(map(is_blank, cells)):
                yield GridLine(f"row {number} of the sheet {self.title!r}", cells)

    @cached_property
    def _formulas(self) -> set[str]:
        with self._path.open("rb") as file:
            page = next(page for page in _pages(file, data_only=False) if page.title == self.title)
            return {cell.coordinate for cells in page.iter_rows() for cell in cells if cell.data_type == "f"}

    def _cell(self, cell: Any) -> Cell:
        if cell is EMPTY_CELL:
            return ""
        value = cell.value
        # A program that writes formulas without calculating them saves no result, or 0.
        doubtful = cell.data_type == "n" and (value is None or (value == 0 and not self._calculated))
        if doubtful and cell.coordinate in self._formulas:
            return Unreadable("is a formula with no saved result; open the workbook in Excel and save it")
        if cell.data_type == "e":
            return Unreadable(f"is the error {value}")
        if value is None or isinstance(value, str):
            return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value or "")
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, datetime.timedelta):
            return unknown_format(cell.number_format)
        return shown(value, cell.number_format)


def _choose(grids: list[_Grid], search: HeaderSearch, sheet: str | None) -> _Grid:
    if sheet is not None:
        for grid in grids:
            if fold(grid.title) == fold(sheet):
                return grid
        raise InputError(f"there is no sheet {sheet!r}; it has {listed(grid.title for grid in grids)}")
    headers = {grid: header for grid in grids if grid.visible and (header := search.header_of(grid.lines()))}
    if not headers:
        raise InputError("it is empty")
    found = {grid.title: search.likeness(header)[:2] for grid, header in headers.items()}
    tables = [title for title, rank in found.items() if search.given or rank == max((1, 0), *found.values())]
    if len(tables) > 1:
        raise InputError(f"the sheets {listed(tables)} each hold a table; choose with the argument sheet")
    return max(headers, key=lambda grid: search.likeness(headers[grid]))
