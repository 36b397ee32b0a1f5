"""The one error that stands for a user's mistake, and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 20


class InputError(ValueError):
    """Bad arguments or data. It is shown as one message with no traceback, and the run exits 4."""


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
