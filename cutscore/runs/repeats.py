"""Stores each text of a line once. A response is often also the answer, and the content of a message.

A repeat becomes null, and the line's `same_texts` has the path to it and the path to the text.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from cutscore.core.errors import InputError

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


def restore_repeats(line: dict[str, Any], where: str) -> None:
    try:
        for (*parents, last), source in line.pop("same_texts", ()):
            with suppress(LookupError):  # a file of responses drops the response of a line that has an error
                reduce(getitem, parents, line)[last] = reduce(getitem, source, line)
    except (TypeError, ValueError):
        raise InputError(f"{where}: same_texts must be a list of pairs of paths, as cutscore writes it") from None


def share_call_texts(line: dict[str, Any], places: dict[str, int]) -> None:
    """Replace each text of the line's calls with its place among a baseline's. `places` has those so far, as JSON."""
    for holder, name in _call_texts(line):
        holder[name] = places.setdefault(json.dumps(holder[name]), len(places))


def restore_call_texts(line: dict[str, Any], texts: Sequence[Any]) -> None:
    for holder, name in _call_texts(line):
        if isinstance(holder[name], int):
            holder[name] = texts[holder[name]]


def _call_texts(line: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    for call in line.get("calls") or ():
        for holder, name in ((call, "reply"), (call["request"], "system"), (call["request"], "tools")):
            if holder and holder[name] is not None:
                yield holder, name
