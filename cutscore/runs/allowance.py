"""The rule of `--eval-max-errors`: so many failed requests are tolerated, and one more fails the run."""

from cutscore.runs.records import CaseKey


class ErrorAllowance:
    """Tolerates the first `limit` cases that it is asked about."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._places: dict[CaseKey, int] = {}

    def tolerates(self, key: CaseKey) -> bool:
        """Count a case whose request failed. Asked again, it gives the same answer."""
        return self._places.setdefault(key, len(self._places)) < self._limit
