"""The exception by which the user's function asks to be called again."""

import math


class Retry(Exception):  # noqa: N818 - it is raised as a request, like StopIteration
    """Raise it from a `python:` model or judge to have the call retried, as a server's 5xx is.

    `after` is the number of seconds to wait first. By default the waits double, up to half a minute.
    """

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = None if after is None else float(after)
        if self.after is not None and not 0 <= self.after < math.inf:
            raise ValueError(f"Retry's after must be a number of seconds from 0 up, not {after!r}")
