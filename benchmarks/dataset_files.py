"""Finds the files of a dataset's split, and reads them in blocks of rows that know where they came from."""

import csv
import glob
import json
import logging
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cutscore import InputError

_FORMAT = re.compile(r"\.(parquet|jsonl|json|csv|tsv)(?:\.gz)?$", re.IGNORECASE)
_FORMATS = ".parquet, .jsonl, .json, .csv or .tsv"
_SPLIT_BY_WORD = {"train": "train", "test": "test", **dict.fromkeys(["validation", "valid", "val"], "validation")}
_BLOCK_ROWS = 2000
_HEADER_WITHIN_LINES = 20

_NumberedRow = tuple[int, Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True, slots=True)
class Block:
    file: Path
    numbers: Sequence[int]
    """Each row's line in a text file, or its position in any other, from 1."""
    columns: Mapping[str, Sequence[Any]]
    """By name in lower case. A cell of a text file is as it was written, and None where it is absent."""

    def fault(self, index: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.file}, row {self.numbers[index]}, column {column!r}: {problem}")


def files_of(source: Path, split: str) -> tuple[list[Path], bool]:
    """The files to read, and whether the source has splits. If it has none, they are all of its files."""
    if not source.is_dir():
        return [source], False
    by_split: dict[str | None, list[Path]] = {}
    for file in sorted(source.rglob("*")):
        parts = file.relative_to(source).parts
        if _FORMAT.search(file.name) and not any(part.startswith(".") for part in parts):
            by_split.setdefault(_split_named_in(parts), []).append(file)
    if not by_split:
        raise InputError(f"{source} holds no {_FORMATS} file.")
    splits = sorted(filter(None, by_split))
    files = by_split.get(_SPLIT_BY_WORD[split] if splits else None)
    if not files:
        raise InputError(f"{source} has no {split} split; it has {', '.join(splits)}.")
    if len({file.suffix.lower() for file in files}) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{source} holds files of several formats, which may be copies ({names}). Keep one format.")
    return files, bool(splits)


def read_blocks(file: Path, required: Sequence[str]) -> Iterator[Block]:
    """The rows of a file that has at least one row, and the required columns."""
    empty = True
    for block in _blocks(file, required):
        if missing := [name for name in required if name not in block.columns]:
            found = ", ".join(islice(block.columns, 8)) + (", ..." if len(block.columns) > 8 else "")
            raise InputError(f"{file}, row {block.numbers[0]}: there is no column {missing[0]!r}. Found: {found}")
        empty = False
        yield block
    if empty:
        raise InputError(f"{file} has no rows.")


def _split_named_in(parts: Sequence[str]) -> str | None:
    for part in reversed(parts):
        splits = {_SPLIT_BY_WORD[word] for word in re.findall("[a-z]+", part.lower()) if word in _SPLIT_BY_WORD}
        if len(splits) == 1:
            return splits.pop()
    return None


def _blocks(file: Path, required: Sequence[str]) -> Iterator[Block]:
    if not (found := _FORMAT.search(file.name)):
        raise InputError(f"{file} is not a {_FORMATS} file.")
    kind = found[1].lower()
    if kind == "parquet":
        yield from _parquet_blocks(file)
        return
    # Lines, because the library's JSON and CSV readers retype ids and dates, and lose count of a faulty row.
    tables = _stream(file, "text", encoding="utf-8-sig", keep_linebreaks=True)
    lines = [line for table in tables for line in table["text"].to_pylist()]
    rows = _json_rows(file, lines) if kind.startswith("json") else _delimited_rows(file, lines, required)
    while chunk := list(islice(rows, _BLOCK_ROWS)):
        names = dict.fromkeys(chain.from_iterable(cells for _, cells in chunk))
        columns = {name: [cells.get(name) for _, cells in chunk] for name in names}
        yield Block(file=file, numbers=[number for number, _ in chunk], columns=columns)


def _stream(file: Path, builder: str, **options: Any) -> Iterator[Any]:
    """Arrow tables. Streaming leaves no cache to go stale; unlike `load_dataset`, `from_*` reports to no server."""
    import datasets

    try:
        with tempfile.TemporaryDirectory() as locks, _unlogged(f"datasets.packaged_modules.{builder}.{builder}"):
            read = getattr(datasets.Dataset, f"from_{builder}")
            dataset = read(glob.escape(str(file)), streaming=True, cache_dir=locks, **options)
        yield from dataset.with_format("arrow").iter(_BLOCK_ROWS)
    except UnicodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {file}: {error}") from error


@contextmanager
def _unlogged(logger: str) -> Iterator[None]:
    """The library logs an error before it raises it, and the user should get one message."""
    log = logging.getLogger(logger)
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _parquet_blocks(file: Path) -> Iterator[Block]:
    from pyarrow.types import is_floating, is_integer

    def cells(column: Any) -> Any:
        plain_numbers = (is_integer(column.type) or is_floating(column.type)) and not column.null_count
        return column.to_numpy() if plain_numbers else column.to_pylist()

    first = 1
    for table in _stream(file, "parquet", batch_size=_BLOCK_ROWS):
        columns = dict(zip(_names(table.column_names, str(file)), map(cells, table.columns), strict=True))
        yield Block(file=file, numbers=range(first, first + table.num_rows), columns=columns)
        first += table.num_rows


def _json_rows(file: Path, lines: Sequence[str]) -> Iterator[_NumberedRow]:
    records: Iterable[tuple[int, Any]]
    if next(filter(None, map(str.strip, lines)), "").startswith("["):
        records = enumerate(_json_value(file, "".join(lines), 1), 1)
    else:
        records = ((number, _json_value(file, line, number)) for number, line in enumerate(lines, 1) if line.strip())
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{file}, row {number}: a row must be a JSON object.")
        yield number, dict(zip(_names(record, f"{file}, row {number}"), record.values(), strict=True))


def _json_value(file: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        problem = getattr(error, "msg", error)
        raise InputError(f"{file}, row {line}: not JSON Lines or a JSON array ({problem}).") from error


def _delimited_rows(file: Path, lines: Sequence[str], required: Sequence[str]) -> Iterator[_NumberedRow]:
    if not lines:
        return
    above, separator = _header_in(lines[:_HEADER_WITHIN_LINES], required)
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        header = _names(next(reader), f"{file}, row {number}")
        number = above + reader.line_num + 1
        for cells in reader:
            if any(map(str.strip, cells)):
                if len(cells) < len(header) - header.count("") or any(map(str.strip, cells[len(header) :])):
                    raise InputError(f"{file}, row {number}: {len(cells)} cells under {len(header)} column names.")
                yield number, {name: cell for name, cell in zip(header, cells, strict=False) if name}
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, row {number}: {error}.") from error


def _header_in(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str]:
    """The first line, and the separator, that give the most of the required names."""

    def names_found(choice: tuple[int, str]) -> int:
        index, separator = choice
        return len({_folded(cell.strip().strip('"')) for cell in lines[index].split(separator)} & set(required))

    return max(((index, separator) for index in range(len(lines)) for separator in ",;\t|"), key=names_found)


def _names(written: Iterable[str], place: str) -> list[str]:
    names = list(map(_folded, written))
    if len(set(names) - {""}) < len(names) - names.count(""):
        repeated = next(name for name in names if name and names.count(name) > 1)
        raise InputError(f"{place}: two columns are named {repeated!r}.")
    return names


def _folded(name: str) -> str:
    return "_".join(name.lower().split())
