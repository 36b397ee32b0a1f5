"""Refuses a file that is too large."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from cutscore import InputError

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    most_bytes: int
    most_rows: int

    def check_size(self, size: int, subject: str) -> None:
        if size > self.most_bytes:
            raise InputError(f"{subject} is over the limit of {self.most_bytes // 1_000_000:,} MB; split the file")

    def check_rows(self, count: int) -> None:
        if count > self.most_rows:
            raise InputError(f"it has more than the limit of {self.most_rows:,} rows; split the file")

    def limited(self, rows: Iterable[T]) -> Iterator[T]:
        for count, row in enumerate(rows):  # from 0, which leaves room for a header
            self.check_rows(count)
            yield row

    def check_ahead(self, rows: Iterable[object], at_most: int) -> None:
        """Counts the rows before any work is spent on them, unless a cheap bound shows that there is no need."""
        if at_most > self.most_rows:
            deque(self.limited(rows), maxlen=0)
