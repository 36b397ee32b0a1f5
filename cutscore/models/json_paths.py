"""Looks into JSON that a server sent, which may have any shape."""

import json
from typing import Any

_LARGEST_FIGURE = 2**53


def at(value: Any, *path: str | int) -> Any:
    """What lies at this path, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def list_at(value: Any, *path: str | int) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def figure_at(value: Any, *path: str) -> Any:
    """A number that can be a count or a cost, or None."""
    found = at(value, *path)
    return found if type(found) in (int, float) and 0 <= found < _LARGEST_FIGURE else None


def parsed(text: Any) -> Any:
    """The value of a JSON text, or None."""
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None


def words_in(error: Any) -> str:
    """What the server said, out of whichever envelope it uses."""
    for key in ("error", "detail", "message"):
        error = at(error, key) or error
    return str(error).strip() or "(an empty body)"
