"""The largest table that is read."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from cutscore import InputError

T = TypeVar("T")

MOST_BYTES = 100_000_000
MOST_ROWS = 200_000
MOST_CLASSES = 200


def check_size(size: int, subject: str) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{subject} is over the limit of {MOST_BYTES // 1_000_000} MB; split the table")


def check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"it has more than the limit of {MOST_ROWS:,} rows; split the table")


def limited(rows: Iterable[T]) -> Iterator[T]:
    for count, row in enumerate(rows):  # from 0, which leaves room for a header
        check_rows(count)
        yield row
