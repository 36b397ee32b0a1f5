"""Finds a cell by its column's name, or by a path into nested JSON such as `answers.text`."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from cutscore.data.formats.cells import TWICE, fold

ABSENT: Any = object()


def cell_at(value: Any, path: str) -> Any:
    """The value at a folded path, or `ABSENT`. In a list, a number picks an item and a name is looked up in each."""
    if isinstance(value, dict):
        keys = keys_by_folded_name(tuple(value))
        if path in keys:
            return TWICE if (key := keys[path]) is None else value[key]
        for head, rest in splits(path):
            if head in keys:
                found = TWICE if (key := keys[head]) is None else cell_at(value[key], rest)
                if found is not ABSENT:
                    return found
    elif isinstance(value, list):
        head, _, rest = path.partition(".")
        if head.isdecimal() and int(head) < len(value):
            return cell_at(value[int(head)], rest) if rest else value[int(head)]
        found = [cell_at(item, path) if isinstance(item, dict) else ABSENT for item in value]
        if any(item is not ABSENT for item in found):
            return [None if item is ABSENT else item for item in found]
    return ABSENT


def replaced(value: Any, path: str, new: Any = ABSENT) -> Any:
    """A copy with another value at a folded path, or by default with none."""
    if isinstance(value, list):
        head, _, rest = path.partition(".")
        if not head.isdecimal():
            return [replaced(item, path, new) if isinstance(item, dict) else item for item in value]
        changed = (replaced(item, rest, new) if rest else new for item in value[int(head) : int(head) + 1])
        return [*value[: int(head)], *(item for item in changed if item is not ABSENT), *value[int(head) + 1 :]]
    if not isinstance(value, dict):
        return value
    keys, copy = keys_by_folded_name(tuple(value)), dict(value)
    if (key := keys.get(path)) is None:
        for head, rest in splits(path):
            if (key := keys.get(head)) is not None:
                copy[key] = replaced(value[key], rest, new)
    elif new is ABSENT:
        del copy[key]
    else:
        copy[key] = new
    return copy


def splits(path: str) -> Iterator[tuple[str, str]]:
    """The path cut at each dot, the last first, since a name may hold dots itself."""
    return ((path[:at], path[at + 1 :]) for at in reversed(range(len(path))) if path[at] == ".")


@lru_cache(maxsize=1024)  # every row repeats the keys
def keys_by_folded_name(keys: tuple[str, ...]) -> Mapping[str, str | None]:
    """Each key by its folded form. None where two have the same."""
    found: dict[str, str | None] = {}
    for key in keys:
        found[fold(key)] = None if fold(key) in found else key
    return found
