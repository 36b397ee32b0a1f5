"""Finds JSON in a response, in time linear in its length, and compares it."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

_START = re.compile(r"""\{(?=\s*+(?:["'}]|\w++\s*+:))|\[(?=\s*+(?:[-\d"{\[\]]|true|false|null))""")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[][{}]')
_BEFORE_A_MEMBER = re.compile(r'(?:"\s*:|[,\[])\s*\Z')


def last_json(text: str, kind: type | tuple[type, ...], deepest: int) -> Any:
    """The last outermost object or list of this kind, or None. A part of a broken or cut-off value is not outermost."""
    wanted = [bracket for bracket, container in (("{", dict), ("[", list)) if issubclass(container, kind)]
    for start, end in reversed(_outermost(text)):
        if text[start] in wanted and (value := json_value(text[start:end], deepest)) is not None:
            return value
    return None


def json_value(text: str, deepest: int) -> Any:
    """The value of a text that is strict JSON, nested no deeper than this, or else None."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    level = [value]
    for _ in range(deepest + 1):
        if not (containers := [item for item in level if isinstance(item, dict | list)]):
            return value
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return None


def same_json(a: Any, b: Any, spelling: Callable[[str], str] = str) -> bool:
    """12.0 is 12, but unlike in Python, true is not 1."""
    if isinstance(a, str) and isinstance(b, str):
        return spelling(a) == spelling(b)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(same_json(x, y, spelling) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_json(a[key], b[key], spelling) for key in b)
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def _outermost(text: str) -> list[tuple[int, int]]:
    """The spans of matching brackets. Quotes count only inside brackets, since prose does not pair them."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    at = 0
    while match := (_TOKEN if opened else _START).search(text, at):
        at = match.end()
        if match[0] in "{[":
            opened.append(match.start())
        elif match[0] in "}]":
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, at))
    return [
        (start, end)
        for start, end in spans
        if not (opened and start > opened[0] and _BEFORE_A_MEMBER.search(text[max(start - 200, 0) : start].rstrip()))
    ]


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError(f"{spelling} is not a JSON number")
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
