"""Stores each text of a line once. A response is often also the answer, and the content of a message.

A repeat becomes null, and the line's `same_texts` has the path to it and the path to the text.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

_FIELDS = ("response", "reasoning", "target", "answer", "context", "messages")
_SHORTEST = 40  # the two paths take about as much

_Path = tuple[str | int, ...]


def stored_once(line: Mapping[str, Any]) -> dict[str, Any]:
    first: dict[str, _Path] = {}
    repeats = list(line.get("same_texts", ()))

    def without_repeats(value: Any, path: _Path) -> Any:
        if isinstance(value, dict):
            return {key: without_repeats(each, (*path, key)) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [without_repeats(each, (*path, index)) for index, each in enumerate(value)]
        if isinstance(value, str) and len(value) >= _SHORTEST and first.setdefault(value, path) != path:
            repeats.append((path, first[value]))
            return None
        return value

    fields = {name: without_repeats(line[name], (name,)) for name in _FIELDS if name in line}
    return {**line, **fields, "same_texts": repeats} if repeats else dict(line)


def restore_repeats(line: dict[str, Any]) -> None:
    for (*parents, last), source in line.pop("same_texts", ()):
        with suppress(LookupError):  # a file of responses drops the response of a line that has an error
            reduce(getitem, parents, line)[last] = reduce(getitem, source, line)
