"""Reads a dataset's file in blocks of rows that know where they came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cutscore import InputError
from cutscore.data.formats.cells import Row, Unreadable, fold, listed
from cutscore.data.formats.data_file import DataFile, Limits
from cutscore.data.formats.grid import HeaderSearch
from cutscore.data.formats.reading import read_sheet

# Text is held whole, and Parquet a block at a time.
TEXT_LIMITS = Limits(most_bytes=250_000_000, most_rows=1_000_000)
PARQUET_LIMITS = Limits(most_bytes=2_000_000_000, most_rows=1_000_000)

_BLOCK_ROWS = 2000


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
    search = HeaderSearch([(name, name.replace("_", " ")) for name in required])
    is_parquet = file.suffix.lower() == ".parquet"
    read, limits = (_parquet_blocks, PARQUET_LIMITS) if is_parquet else (_text_blocks, TEXT_LIMITS)
    empty = True
    try:
        for block in read(DataFile(path=file, limits=limits, search=search)):
            _check_required(list(block.columns), required, block.places[0])
            empty = False
            yield block
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if empty:
        raise InputError(f"{file} has no rows.")


def _text_blocks(file: DataFile) -> Iterator[Block]:
    # Not by `datasets`, whose JSON and CSV readers retype ids and dates, and lose count of a faulty row.
    sheet = read_sheet(file)
    if sheet.names is not None:
        required = [next(iter(choices)) for choices in file.search.required]
        _check_required(_names(tuple(sheet.names), sheet.place), required, sheet.place)
    rows = iter(sheet.rows)
    while chunk := [(row.place, _named_cells(row)) for row in islice(rows, _BLOCK_ROWS)]:
        names = dict.fromkeys(chain.from_iterable(cells for _, cells in chunk))
        columns = {name: [cells.get(name) for _, cells in chunk] for name in names}
        yield Block(file=file.path, places=[place for place, _ in chunk], columns=columns)


def _named_cells(row: Row) -> dict[str, Any]:
    for name, value in row.cells.items():
        if isinstance(value, Unreadable):
            raise InputError(f"in {row.place}, the column {name!r} {value.reason}")
    return dict(zip(_names(tuple(row.cells), row.place), row.cells.values(), strict=True))


def _parquet_blocks(file: DataFile) -> Iterator[Block]:
    from cutscore.data.formats.parquet import read_batches

    first = 1
    for batch in read_batches(file, _BLOCK_ROWS):
        names, cells = zip(*batch, strict=True)
        places = [f"row {first + index}" for index in range(len(cells[0]))]
        yield Block(file=file.path, places=places, columns=dict(zip(_names(names, "the schema"), cells, strict=True)))
        first += len(places)


@lru_cache(maxsize=16)  # every row repeats them
def _folded(spelt: tuple[str, ...]) -> list[str]:
    return [fold(name).replace(" ", "_") for name in spelt]


def _names(spelt: tuple[str, ...], place: str) -> list[str]:
    names = _folded(spelt)
    if len(set(names) - {""}) < len(names) - names.count(""):
        repeated = next(name for name in names if name and names.count(name) > 1)
        raise InputError(f"in {place}, two columns are named {repeated!r}.")
    return names


def _check_required(names: Sequence[str], required: Sequence[str], place: str) -> None:
    if missing := [name for name in required if name not in names]:
        raise InputError(f"{place} has no column {missing[0]!r}. Found: {listed(names)}")
