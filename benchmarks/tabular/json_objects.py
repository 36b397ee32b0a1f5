"""Reads JSON and JSON Lines: objects, or lists of them, one after another."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.tabular.cells import Number, Unreadable, fold, is_blank
from cutscore.benchmarks.tabular.text_file import TextFile

SHAPE_ADVICE = "write a list of objects, or one object a line"

_CONTENT = re.compile(r"\S")
_folded_key = lru_cache(maxsize=4096)(fold)  # every row repeats the keys


def read_objects(file: TextFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """The place and members of each filled object. Keys are folded, and numbers keep their spelling."""
    text = file.read(lambda start: "line " + str(start.count("\n") + 1))
    file.limits.check_ahead(_values(text), at_most=text.count("{"))
    for place, value in _values(text):
        if not isinstance(value, dict):
            raise InputError(f"{place} is not an object; {SHAPE_ADVICE}")
        if not all(map(is_blank, value.values())):
            yield place, value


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
        name = _folded_key(key)
        members[name] = Unreadable("is given twice; keep one") if name in members else value
    return members
