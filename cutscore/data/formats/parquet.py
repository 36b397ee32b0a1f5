"""Reads Parquet: whole as cells for a table, or in batches of columns for a dataset of any size."""

import datetime
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cutscore import InputError
from cutscore.data.formats.cells import Number, Row, Sheet, Unreadable, fold, is_blank, members
from cutscore.data.formats.data_file import DataFile
from cutscore.data.formats.excel_display import iso_text


def read_parquet(file: DataFile) -> Sheet:
    with _opened(file) as metadata:
        # As dictionaries, repeated texts stay one copy.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        with pq.ParquetFile(file.path, read_dictionary=texts) as parquet:
            table = parquet.read()
    names = table.column_names
    values = enumerate(zip(*map(_cells, table.columns), strict=True), start=1)
    rows = (
        Row(f"row {at}", members([*zip(names, row, strict=True)])) for at, row in values if not all(map(is_blank, row))
    )
    return Sheet("the file", names, rows)


def read_batches(file: DataFile, rows: int) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """The places of each batch's rows, and its columns by folded name: arrays of plain numbers, or else lists."""

    def cells(column: Any) -> Any:
        numbers = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        return column.to_numpy() if numbers and not column.null_count else column.to_pylist()

    with _opened(file), pq.ParquetFile(file.path) as parquet:
        done = 0
        for batch in parquet.iter_batches(rows):
            places = [f"row {done + at + 1}" for at in range(len(batch))]
            yield places, dict(zip(map(fold, batch.schema.names), map(cells, batch.columns), strict=True))
            done += len(batch)


@contextmanager
def _opened(file: DataFile) -> Iterator[Any]:
    """The metadata, which states the file's size, so that no row is read of one that is too large."""
    try:
        metadata = pq.read_metadata(file.path)
        file.limits.check_rows(metadata.num_rows)
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        file.limits.check_size(unpacked, "its unpacked size")
        yield metadata
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"it cannot be read as Parquet: {error}") from None


def _cells(column: Any) -> Iterator[Any]:
    for chunk in column.chunks:
        if pa.types.is_dictionary(chunk.type):
            values = list(_cells(pa.chunked_array([chunk.dictionary])))
            yield from (None if at is None else values[at] for at in chunk.indices.to_pylist())
        elif pa.types.is_floating(chunk.type):
            # Arrow's spelling, since Python would give a float32's 0.1 as 0.10000000149011612.
            yield from (None if text in (None, "nan") else Number(text) for text in chunk.cast("string").to_pylist())
        else:
            yield from map(_read, chunk)


def _read(scalar: pa.Scalar) -> Any:
    try:
        return _cell(scalar.as_py())
    except (ValueError, OverflowError, KeyError, pa.ArrowException) as error:
        return Unreadable(f"cannot be read: {error}")


def _cell(value: Any) -> Any:
    match value:
        case None | str() | bool():
            return value
        case float():
            return None if math.isnan(value) else Number(value)
        case int() | Decimal():
            return Number(format(Decimal(value), "f"))
        case datetime.date() | datetime.time():
            return iso_text(value)
        case dict():
            return {key: _cell(item) for key, item in value.items()}
        case [(str(), _), *_] if isinstance(value[0], tuple):  # a map
            return members([(key, _cell(item)) for key, item in value])
        case list():
            return list(map(_cell, value))
    return Unreadable(f"holds {type(value).__name__} data, not text")
