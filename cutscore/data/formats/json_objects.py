"""Reads JSON and JSON Lines: objects, or lists of them, one after another."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from cutscore import InputError
from cutscore.data.formats.cells import Number, Row, Sheet, fold, is_blank, listed, members
from cutscore.data.formats.data_file import DataFile
from cutscore.data.formats.grid import GridLine
from cutscore.data.formats.paths import cell_at

SHAPE_ADVICE = "write a list of objects, or one object a line"
DECODER = json.JSONDecoder(
    object_pairs_hook=members,
    parse_int=Number,
    parse_float=Number,
    parse_constant=lambda word: None if word == "NaN" else word,  # pandas marks a missing cell with NaN
)
"""Numbers keep their spelling."""

_CONTENT = re.compile(r"\S")


def read_json(file: DataFile) -> Sheet:
    return Sheet("the file", None, _rows(_values(file.text()), file))


def _rows(values: Iterator[tuple[str, Any]], file: DataFile) -> Iterator[Row]:
    first = list(islice(values, 2))
    may_wrap_rows = len(first) == 1 and file.suffix == ".json"  # in JSON Lines, each line is a row
    if key := file.records_key or (may_wrap_rows and _key_of_rows(first[0][1], file)):
        values = _items_under(key, chain(first, values))
    else:
        values = chain(first, values)
    for place, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{place} is not an object; {SHAPE_ADVICE}")
        if not all(map(is_blank, value.values())):
            yield Row(place, value)


def _key_of_rows(value: Any, file: DataFile) -> str | None:
    """The key under which a file's one object holds the rows, unless that object is itself a row."""
    if not isinstance(value, dict) or file.search.is_header(GridLine("", list(value))):
        return None
    keys = [key for key, item in value.items() if isinstance(item, list) and item and isinstance(item[0], dict)]
    if any(fold(key) in names for key in keys for names in file.search.required):
        return None
    if len(keys) > 1:
        raise InputError(f"the keys {listed(keys)} each hold a list of objects; choose with the argument records_key")
    return keys[0] if keys else None


def _items_under(key: str, values: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for place, value in values:
        if not isinstance(items := cell_at(value, fold(key)), list):
            keys = listed(value) if isinstance(value, dict) else "none"
            raise InputError(f"{place} has no list under {key!r}, which records_key names; its keys are {keys}")
        yield from ((f"item {at} of {key!r}", item) for at, item in enumerate(items, start=1))


def _values(text: str) -> Iterator[tuple[str, Any]]:
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"the JSON from line {line} on is not valid: {error.msg}: line {error.lineno}, column {error.colno}"
            ) from None
        if isinstance(value, list):
            yield from ((f"item {at} of the list on line {line}", item) for at, item in enumerate(value, start=1))
        else:
            yield f"line {line}", value
