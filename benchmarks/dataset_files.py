"""Reads a dataset's file in blocks of rows that know where they came from."""

import glob
import logging
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.tabular.cells import Unreadable, fold
from cutscore.benchmarks.tabular.delimited import read_delimited
from cutscore.benchmarks.tabular.grid import HeaderSearch
from cutscore.benchmarks.tabular.json_objects import read_objects
from cutscore.benchmarks.tabular.limits import Limits
from cutscore.benchmarks.tabular.text_file import TextFile

FORMAT = re.compile(r"\.(parquet|jsonl|json|csv|tsv)(?:\.gz)?$", re.IGNORECASE)
FORMATS = ".parquet, .jsonl, .json, .csv or .tsv"
# Text is held whole, and Parquet a block at a time.
TEXT_LIMITS = Limits(most_bytes=250_000_000, most_rows=1_000_000)
PARQUET_LIMITS = Limits(most_bytes=2_000_000_000, most_rows=1_000_000)

_BLOCK_ROWS = 2000

_PlacedRow = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True, slots=True)
class Block:
    file: Path
    places: Sequence[str]
    """Where the user finds each row, such as `row 7`."""
    columns: Mapping[str, Sequence[Any]]
    """By name in lower case. A cell of a text file is as it was written, and None where it is absent."""

    def fault(self, index: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.file}, {self.places[index]}, column {column!r}: {problem}")


def read_blocks(file: Path, required: Sequence[str]) -> Iterator[Block]:
    """The rows of a file that has at least one row, and the required columns."""
    if not (found := FORMAT.search(file.name)):
        raise InputError(f"{file} is not a {FORMATS} file.")
    kind, empty = found[1].lower(), True
    try:
        for block in _parquet_blocks(file) if kind == "parquet" else _text_blocks(file, kind, required):
            _check_required(list(block.columns), required, block.places[0])
            empty = False
            yield block
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if empty:
        raise InputError(f"{file} has no rows.")


def _text_blocks(file: Path, kind: str, required: Sequence[str]) -> Iterator[Block]:
    # Not by `datasets`, whose JSON and CSV readers retype ids and dates, and lose count of a faulty row.
    text = TextFile(path=file, limits=TEXT_LIMITS)
    rows = _json_rows(text) if kind.startswith("json") else _delimited_rows(text, required)
    while chunk := list(islice(rows, _BLOCK_ROWS)):
        names = dict.fromkeys(chain.from_iterable(cells for _, cells in chunk))
        columns = {name: [cells.get(name) for _, cells in chunk] for name in names}
        yield Block(file=file, places=[place for place, _ in chunk], columns=columns)


def _json_rows(file: TextFile) -> Iterator[_PlacedRow]:
    for place, members in read_objects(file):
        for name, value in members.items():
            if isinstance(value, Unreadable):
                raise InputError(f"in {place}, the column {name!r} {value.reason}")
        yield place, dict(zip(_names(members, place), members.values(), strict=True))


def _delimited_rows(file: TextFile, required: Sequence[str]) -> Iterator[_PlacedRow]:
    header, body = read_delimited(file, HeaderSearch([(name, name.replace("_", " ")) for name in required]))
    names = _names(header.names(), header.place)
    _check_required(names, required, header.place)
    for line in body:
        yield line.place, {name: cell for name, cell in zip(names, line.cells, strict=False) if name}


def _parquet_blocks(file: Path) -> Iterator[Block]:
    from pyarrow.types import is_floating, is_integer

    def cells(column: Any) -> Any:
        plain_numbers = (is_integer(column.type) or is_floating(column.type)) and not column.null_count
        return column.to_numpy() if plain_numbers else column.to_pylist()

    first = 1
    for table in _arrow_tables(file):
        columns = dict(zip(_names(map(fold, table.column_names), "the schema"), map(cells, table.columns), strict=True))
        yield Block(file=file, places=[f"row {first + index}" for index in range(table.num_rows)], columns=columns)
        first += table.num_rows


def _arrow_tables(file: Path) -> Iterator[Any]:
    """Streaming leaves no cache to go stale; unlike `load_dataset`, `from_parquet` reports to no server."""
    try:
        PARQUET_LIMITS.checked_parquet_metadata(file)
        import datasets

        with tempfile.TemporaryDirectory() as locks, _unlogged("datasets.packaged_modules.parquet.parquet"):
            dataset = datasets.Dataset.from_parquet(
                glob.escape(str(file)), streaming=True, cache_dir=locks, batch_size=_BLOCK_ROWS
            )
        yield from dataset.with_format("arrow").iter(_BLOCK_ROWS)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"it cannot be read as Parquet: {error}") from None


@contextmanager
def _unlogged(logger: str) -> Iterator[None]:
    """The library logs an error before it raises it, and the user should get one message."""
    log = logging.getLogger(logger)
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _names(folded: Iterable[str], place: str) -> list[str]:
    names = [name.replace(" ", "_") for name in folded]
    if len(set(names) - {""}) < len(names) - names.count(""):
        repeated = next(name for name in names if name and names.count(name) > 1)
        raise InputError(f"in {place}, two columns are named {repeated!r}.")
    return names


def _check_required(names: Sequence[str], required: Sequence[str], place: str) -> None:
    if missing := [name for name in required if name not in names]:
        found = ", ".join(name[:40] for name in names[:8]) + (", ..." if len(names) > 8 else "")
        raise InputError(f"{place} has no column {missing[0]!r}. Found: {found}")
