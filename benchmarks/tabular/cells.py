"""What the reader of each file format gives."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass


class Number(str):
    """A cell that the file holds as a number, so that a point in it is known to be the decimal mark."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell with no text. It is a fault only in a column that is used."""

    reason: str


Cell = str | Unreadable


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    """Where the user finds it, such as `row 7`."""
    cells: Mapping[str, Cell]
    """By folded column name."""


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def fold(name: str) -> str:
    """The form in which names are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
