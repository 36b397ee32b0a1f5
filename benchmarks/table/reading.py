"""Turns a file of any of the formats into checked records."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cutscore import InputError
from cutscore.benchmarks.table.columns import Columns, Sheet, sheet_of
from cutscore.benchmarks.table.json_records import read_json
from cutscore.benchmarks.table.limits import LIMITS
from cutscore.benchmarks.tabular.cells import Number, Row, Unreadable, fold
from cutscore.benchmarks.tabular.delimited import read_delimited
from cutscore.benchmarks.tabular.text_file import TextFile, with_line_feeds
from cutscore.metrics.numbers import is_bare_number

DELIMITED = (".csv", ".tsv")
TEXT = (*DELIMITED, ".jsonl", ".ndjson", ".json")
_TOTALS = {"total", "total:", "totals", "grand total", "sum"}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_ENCODING_ADVICE = (
    ", or give the argument encoding, such as cp1252 for Excel's plain 'CSV' or utf-16 for its 'Unicode Text'"
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    path: Path
    columns: Columns
    sheet: str | None
    delimiter: str | None
    encoding: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Record:
    place: str
    id: str
    prompt: str
    target: str
    image: Path | None
    tags: Mapping[str, str]


def read_records(source: Source) -> list[Record]:
    try:
        LIMITS.check_size(source.path.stat().st_size, "it")
        records = list(_records(_sheet(source), source))
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    if not records:
        raise InputError("it has a header but no rows")
    LIMITS.check_rows(len(records))
    last = records[-1]
    if {fold(last.prompt), fold(last.id)} & _TOTALS and is_bare_number(last.target):
        raise InputError(f"{last.place} looks like a row of totals; remove it or, if it is an example, move it up")
    return records


def tidy(text: str) -> str:
    """The text without what differs only by where it was saved: line ends, split accents and outer white space."""
    return unicodedata.normalize("NFC", with_line_feeds(text)).strip()


def _sheet(source: Source) -> Sheet:
    suffix, columns = source.path.suffix.lower(), source.columns
    text = TextFile(
        path=source.path, limits=LIMITS, encoding=source.encoding or "utf-8", encoding_advice=_ENCODING_ADVICE
    )
    if suffix in DELIMITED:
        return sheet_of(*read_delimited(text, columns.search, source.delimiter), columns)
    if suffix in TEXT:
        return read_json(text, columns)
    if suffix == ".xlsx":
        from cutscore.benchmarks.table.workbook import read_workbook

        return read_workbook(source.path, columns, source.sheet)
    from cutscore.benchmarks.table.parquet import read_parquet

    return read_parquet(source.path, columns)


def _records(sheet: Sheet, source: Source) -> Iterator[Record]:
    places: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    tag_columns = {tag: fold(tag) for tag in source.columns.tags}
    size = 0
    for row in sheet.rows:
        texts = {name: _text_of(row, name) for name in (*sheet.roles.values(), *tag_columns.values())}
        size += sum(map(len, texts.values()))
        LIMITS.check_size(size, "its text")
        cells = {role: texts[name] for role, name in sheet.roles.items()}
        image = cells.get("image", "").replace("\\", "/")
        for role in ("prompt", "target", "id"):
            if cells.get(role) == "" and not (role == "prompt" and image):
                raise InputError(f"{row.place} has an empty {role}, in the column {sheet.roles[role]!r}")
        row_id = str(cells.get("id") or _content_id(cells["prompt"], image, repeats))
        if row_id in places:
            raise InputError(
                f"{row.place} repeats the id {row_id!r} of {places[row_id]}; give each row its own, "
                'or set the argument id_column to another column or to ""'
            )
        places[row_id] = row.place
        yield Record(
            place=row.place,
            id=row_id,
            prompt=str(cells["prompt"]),
            target=cells["target"],
            image=_image_file(source.path.parent, image, row.place) if image else None,
            tags={tag: texts[name] for tag, name in tag_columns.items() if texts[name]},
        )


def _text_of(row: Row, name: str) -> str:
    cell = row.cells.get(name, "")
    if isinstance(cell, Unreadable):
        raise InputError(f"in {row.place}, the column {name!r} {cell.reason}")
    return Number(cell.strip()) if isinstance(cell, Number) else tidy(cell)


def _content_id(prompt: str, image: str, repeats: Counter[str]) -> str:
    """Not the row's number, with which saved responses would meet the wrong rows once the table was sorted."""
    digest = hashlib.sha256(f"{prompt}\0{image}".encode(errors="surrogatepass")).hexdigest()[:12]
    repeats[digest] += 1
    return digest if repeats[digest] == 1 else f"{digest}-{repeats[digest]}"


def _image_file(folder: Path, name: str, place: str) -> Path:
    path = folder / name
    # Path.is_file raises on a name that is too long.
    if path.suffix.lower() not in _IMAGE_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"{place} names the image {name[:200]!r}, but {folder} has no such {'/'.join(_IMAGE_SUFFIXES)} file; "
            'give a path from that folder, or set the argument image_column to ""'
        )
    return path
