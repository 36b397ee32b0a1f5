"""The rule of `--eval-max-errors`: so many failed requests are tolerated, and one more fails the run."""

from collections.abc import Hashable


class ErrorAllowance:
    """Tolerates the first `limit` cases that it is asked about."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._places: dict[Hashable, int] = {}

    def tolerates(self, case: Hashable) -> bool:
        """Count a case whose request failed. Asked again, it gives the same answer."""
        return self._places.setdefault(case, len(self._places)) < self._limit
