"""Picks the reader for a file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cutscore import InputError
from cutscore.data.formats.cells import Row, Sheet, faults_in
from cutscore.data.formats.data_file import DataFile, format_suffix
from cutscore.data.formats.delimited import read_delimited
from cutscore.data.formats.json_objects import read_json

DELIMITED = (".csv", ".tsv")
JSON = (".jsonl", ".ndjson", ".json")
SUFFIXES = (*DELIMITED, *JSON, ".xlsx", ".parquet")


def is_readable(path: Path) -> bool:
    """Whether the file's name is that of a format which we read. The text formats may be gzipped."""
    return path.suffix.lower() in SUFFIXES or format_suffix(path) in (*DELIMITED, *JSON)


def read_sheet(file: DataFile) -> Sheet:
    """The names and rows of a file in any format. Its faults name the row; the caller adds the file."""
    try:
        file.limits.check_size(file.path.stat().st_size, "it")
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    if not is_readable(file.path):
        raise InputError(f"it is not a file that cutscore reads; save it as one of {', '.join(SUFFIXES)}")
    sheet = _read(file)
    return replace(sheet, rows=file.limits.limited(sheet.rows))


def _read(file: DataFile) -> Sheet:
    if file.suffix in DELIMITED:
        return read_delimited(file)
    if file.suffix in JSON:
        return read_json(file)
    if file.suffix == ".xlsx":
        from cutscore.data.formats.workbook import read_workbook

        return read_workbook(file)
    from cutscore.data.formats.parquet import read_parquet

    return read_parquet(file)


def read_parts(first: DataFile, others: Sequence[Path]) -> Sheet:
    """One sheet from a dataset that may be split over several files, which must have the same columns."""
    sheet = read_sheet(first)

    def rows() -> Iterator[Row]:
        for path in (first.path, *others):
            with faults_in(path.name):
                part = sheet if path == first.path else read_sheet(replace(first, path=path))
                if set(part.names or ()) != set(sheet.names or ()):
                    raise InputError(f"its columns are not those of {first.path.name}")
                yield from (Row(f"{row.place} of {path.name}", row.cells) for row in part.rows)

    return replace(sheet, rows=first.limits.limited(rows())) if others else sheet
