"""Reads a dataset's rows with the tables' readers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from cutscore import InputError
from cutscore.benchmarks.table.columns import Header
from cutscore.benchmarks.table.values import as_text, read_cell
from cutscore.data.formats.cells import Row, faults_in
from cutscore.data.formats.data_file import DATASET_LIMITS, DataFile
from cutscore.data.formats.grid import HeaderSearch
from cutscore.data.formats.reading import read_parts

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class DatasetRow:
    """One row of a dataset. Its faults name the source, the row and the column."""

    source: str
    row: Row

    def read(self, column: str, read: Callable[[Any], T]) -> T:
        """The cell as `read` gives it, which may raise CellError."""
        with faults_in(self.source):
            return read_cell(self.row, column, read)

    def optional(self, column: str) -> str:
        """The cell's text, which is empty where the row has no such cell."""
        return str(self.read(column, as_text))

    def text(self, column: str) -> str:
        if not (text := self.optional(column)):
            raise self.fault(column, "is empty")
        return text

    def fault(self, column: str, problem: str) -> InputError:
        return InputError(f"{self.source}: in {self.row.place}, the column {column!r} {problem}")


def read_rows(source: str, files: Sequence[Path], columns: Sequence[str]) -> tuple[Header, list[DatasetRow]]:
    """The header and rows of files that must have these columns. `source` is what messages call them."""
    first = DataFile(path=files[0], limits=DATASET_LIMITS, search=HeaderSearch([[column] for column in columns]))
    with faults_in(source):
        sheet = read_parts(first, files[1:])
        rows = list(sheet.rows)
        if not rows:
            raise InputError("it has no rows")
        header = Header(sheet, rows)
        for column in columns:
            if not header.has(column):
                raise InputError(f"there is no column {column!r}: {header.listing}")
    return header, [DatasetRow(source, row) for row in rows]
