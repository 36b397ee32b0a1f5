"""Finds JSON in a response, in time linear in its length, and compares it."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

_FENCED = re.compile(r"^[ \t]*+```[\w ]*+\n\s*+(?=[{\[])", re.MULTILINE)
# In prose, a bracket opens nothing in a link, a check box or an interval such as [0, 1), or first in \boxed{{...}}.
_OPENS = re.compile(
    r"""\{(?!\s*+\{)|\[(?![-\d., ]{1,40}\)| \] \w)(?=\s*+(?:[-\d"'{\[\]/#]|(?i:true|false|null|none)))"""
)
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[][{}]')  # a string, which may hold brackets, or a bracket
_PLACEHOLDER = re.compile(r"""\{[^"':{}]++\}""")  # {name}
_CITATION = re.compile(r"\[\d{1,3}\]")  # [1]
_DEEPEST_NESTING = 64


def stated_json(text: str, kind: type | tuple[type, ...]) -> Any:
    """The object or list of this kind that a response gives as its answer, or None if there is none or it is broken.

    It is the last value that is fenced or opens the response; or else the last on lines of its own; or else the only
    one in the prose. A value inside another, even a broken one, does not count. Nor does `[1]` within prose.
    """
    text = text.strip()
    wanted = [bracket for bracket, container in (("{", dict), ("[", list)) if issubclass(container, kind)]
    spans = [span for span in _outermost(text) if not _PLACEHOLDER.fullmatch(text, *span)]
    opening = [span for span in spans[:1] if span[0] == 0 and not _CITATION.fullmatch(text, *span)]
    prominent = opening + list(_fenced(text))
    apart = prominent or [span for span in spans if _has_own_lines(text, *span)]
    values = [text[start:end] for start, end in apart or spans if text[start] in wanted]
    is_stated = values and (apart or (len(set(values)) == 1 and not _CITATION.fullmatch(values[0])))
    return json_value(values[-1]) if is_stated else None


def json_value(text: str) -> Any:
    """The value of a text that is strict JSON, and not nested too deeply to be saved, or else None."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    level = [value]
    for _ in range(_DEEPEST_NESTING + 1):
        if not (containers := [item for item in level if isinstance(item, dict | list)]):
            return value
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    return None


def same_json(a: Any, b: Any, spelling: Callable[[str], str] = str) -> bool:
    """Whether two JSON values are equal. 12.0 is 12, but unlike in Python, true is not 1."""
    if isinstance(a, str) and isinstance(b, str):
        return spelling(a) == spelling(b)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(same_json(x, y, spelling) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_json(a[key], b[key], spelling) for key in b)
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def _outermost(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while match := _OPENS.search(text, end):
        yield match.start(), (end := _end_of_value(text, match.start(), len(text)))


def _fenced(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while match := _FENCED.search(text, end):
        closing = text.find("\n```", match.end())
        yield match.end(), (end := _end_of_value(text, match.end(), len(text) if closing < 0 else closing))
        end = max(end, closing + len("\n```"))


def _end_of_value(text: str, start: int, limit: int) -> int:
    """Where the bracket at `start` is closed, or else `limit`."""
    depth = 0
    for token in _TOKEN.finditer(text, start, limit):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if not depth:
            return token.end()
    return limit


def _has_own_lines(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start] in ("", "\n") and text[end : end + 80].lstrip(" \t\r")[:1] in ("", "\n")


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError(f"{spelling} is not a JSON number")
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
