"""What the reader of each file format gives."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cutscore import InputError


class Number(str):
    """A cell that the file holds as a number, so that a point in it is known to be the decimal mark."""

    __slots__ = ()


class ShownNumber(Number):
    """A number as a spreadsheet shows it, which is the text that its user knows."""

    __slots__ = ()


class InexactNumber(ShownNumber):
    """One whose format hides some of its digits, or shows -3 as `(3)` or 0 as `-`."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell with no value. It is a fault only in a column that is used."""

    reason: str


TWICE = Unreadable("is given twice; keep one")

Cell = str | Unreadable


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """Where the user finds it, such as `row 7`."""
    cells: Mapping[str, Any]
    """By name as the file spells it. Besides a `Cell`, JSON and Parquet have None, booleans, lists and objects."""


@dataclass(frozen=True, slots=True)
class Sheet:
    place: str
    """Where the names are."""
    names: Sequence[str] | None
    """None where each row has its own."""
    rows: Iterable[Row]
    is_grid: bool = False
    """Whether the names are those of a header row, as in CSV and xlsx."""


def members(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """The cells by name, with `TWICE` for a name that repeats."""
    found = dict(pairs)
    if len(found) < len(pairs):
        found = {}
        for name, value in pairs:
            found[name] = TWICE if name in found else value
    return found


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    """Puts the place, such as a file, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def listed(names: Iterable[str]) -> str:
    """The first names, quoted, for a message."""
    quoted = [repr(name[:40]) for name in names]
    return ", ".join(quoted if len(quoted) <= 20 else [*quoted[:20], "..."]) or "none"


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def fold(name: str) -> str:
    """The form in which names are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
