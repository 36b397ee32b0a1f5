"""Reads Parquet."""

import datetime
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cutscore import InputError
from cutscore.benchmarks.table.columns import Columns, Sheet
from cutscore.benchmarks.table.display import iso_text
from cutscore.benchmarks.table.limits import LIMITS
from cutscore.benchmarks.tabular.cells import Cell, Number, Row, Unreadable, fold, is_blank


def read_parquet(path: Path, columns: Columns) -> Sheet:
    try:
        metadata = LIMITS.checked_parquet_metadata(path)
        names = metadata.schema.to_arrow_schema().names
        roles = columns.roles([fold(name) for name in names], "the file")
        used = [name for name in names if fold(name) in columns.wanted]
        # As dictionaries, repeated texts stay one copy until each row is counted against the limit.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        with pq.ParquetFile(path, read_dictionary=texts) as file:
            table = file.read(used)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"it cannot be read as Parquet: {error}") from None
    return Sheet(roles, _rows(table))


def _rows(table: pa.Table) -> Iterator[Row]:
    names = [fold(name) for name in table.column_names]
    for number, values in enumerate(zip(*table.columns, strict=True), start=1):
        cells = dict(zip(names, map(_cell, values), strict=True))
        if not all(map(is_blank, cells.values())):
            yield Row(f"row {number}", cells)


def _cell(scalar: pa.Scalar) -> Cell:
    try:
        value = scalar.as_py()
    except (ValueError, OverflowError) as error:
        return Unreadable(f"cannot be read: {error}")
    match value:
        case None | str():
            return value or ""
        case bool():
            return str(value).lower()
        case float():  # Arrow's spelling, since Python would give a float32's 0.1 as 0.10000000149011612
            return "" if value != value else Number(scalar.cast(pa.string()).as_py())
        case int() | Decimal():
            return Number(format(Decimal(value), "f"))
        case datetime.date() | datetime.time():
            return iso_text(value)
    return Unreadable(f"holds {type(value).__name__} data, not text")
