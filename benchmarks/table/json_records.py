"""Reads JSON and JSON Lines: objects, or lists of them, one after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table.cells import Cell, Number, Row, Unreadable, is_blank
from cutscore.benchmarks.table.columns import Columns, Sheet, fold
from cutscore.benchmarks.table.limits import limited

_CONTENT = re.compile(r"\S")
_SHAPE = 'write a list of objects, or one object a line, like {"prompt": "...", "target": "..."}'


def read_json(text: str, columns: Columns) -> Sheet:
    names: dict[str, None] = {}
    rows = []
    for place, value in limited(_values(text)):
        if not isinstance(value, dict):
            raise InputError(f"{place} is not an object; {_SHAPE}")
        cells = {name: _cell(item) for name, item in value.items()}
        names.update(dict.fromkeys(cells))
        if not all(map(is_blank, cells.values())):
            rows.append(Row(place, cells))
    if not rows:
        raise InputError("it is empty")
    if len(rows) == 1 and all(isinstance(cell, Unreadable) for cell in rows[0].cells.values()):
        raise InputError(f"it is one object that holds lists or objects; {_SHAPE}")
    return Sheet(columns.roles(list(names), "the file"), rows)


def _values(text: str) -> Iterator[tuple[str, Any]]:
    decoder = json.JSONDecoder(
        object_pairs_hook=_object,
        parse_int=Number,
        parse_float=Number,
        parse_constant=lambda word: None if word == "NaN" else word,  # pandas marks a missing cell with NaN
    )
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"the JSON from line {line} on is not valid: {error.msg}: line {error.lineno}, column {error.colno}"
            ) from None
        except RecursionError:
            raise InputError(f"the JSON from line {line} on is nested too deeply") from None
        if isinstance(value, list):
            yield from ((f"item {at} of the list on line {line}", item) for at, item in enumerate(value, start=1))
        else:
            yield f"line {line}", value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        name = fold(key)
        members[name] = Unreadable("is given twice; keep one") if name in members else value
    return members


def _cell(value: Any) -> Cell:
    if isinstance(value, list | dict):
        return Unreadable(f"holds {'a list' if isinstance(value, list) else 'an object'}, not text")
    if isinstance(value, bool):
        return json.dumps(value)
    return "" if value is None else value
