"""The exceptions that users meet, and help with wording a mistake."""

import math
from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 20


class InputError(ValueError):
    """Bad arguments or data. It is shown as one message with no traceback, and the run exits 4."""


class Retry(Exception):  # noqa: N818 - it is raised as a request, like StopIteration
    """Raise it from a `python:` model or judge to have the call retried, as a server's 5xx is.

    `after` is the number of seconds to wait first. By default the waits double, up to half a minute.
    """

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = None if after is None else float(after)
        if self.after is not None and not 0 <= self.after < math.inf:
            raise ValueError(f"Retry's after must be a number of seconds from 0 up, not {after!r}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right one."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    if not by_folded:
        return "There are none."
    names = list(by_folded.values())
    more = ", ..." if len(names) > _MOST_NAMES_LISTED else "."
    return f"Choose from: {', '.join(names[:_MOST_NAMES_LISTED])}{more}"
