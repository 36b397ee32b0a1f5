"""Decides which column is which, and finds the header in a grid of cells."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from cutscore import InputError
from cutscore.benchmarks.table.cells import Cell, Row, is_blank

_ROWS_SEARCHED = 50
_USUAL_NAMES = {"prompt": ("prompt", "question"), "target": ("target", "answer"), "id": ("id",), "image": ("image",)}
_REQUIRED = ("prompt", "target")


def fold(name: str) -> str:
    """The form in which names are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True, slots=True)
class Line:
    """A row of a grid that is not blank."""

    place: str
    cells: Sequence[Cell]

    def names(self) -> list[str]:
        return [fold(cell) if isinstance(cell, str) else "" for cell in self.cells]


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns that the arguments name. None stands for the usual names, and the empty name for no column."""

    prompt: str | None
    target: str | None
    id: str | None
    image: str | None
    tags: Sequence[str]

    @cached_property
    def candidates(self) -> dict[str, list[str]]:
        """The folded names that each role's column may have."""
        given = {role: fold(name) for role in _USUAL_NAMES if (name := getattr(self, role)) is not None}
        usual = {role: [name for name in names if name not in given.values()] for role, names in _USUAL_NAMES.items()}
        return usual | {role: [name] if name else [] for role, name in given.items()}

    @cached_property
    def wanted(self) -> frozenset[str]:
        return frozenset(map(fold, self.tags)).union(*self.candidates.values())

    def likeness(self, line: Line) -> tuple[int, int]:
        """How much a line looks like the header: its required columns, then how many names it has."""
        names = set(line.names()) - {""}
        return sum(not names.isdisjoint(self.candidates[role]) for role in _REQUIRED), len(names)

    def is_header(self, line: Line) -> bool:
        return self.likeness(line)[0] == len(_REQUIRED)

    def header_of(self, lines: Iterable[Line]) -> Line | None:
        """The first line that names the required columns, or else the likeliest, for the message."""
        top = list(islice(lines, _ROWS_SEARCHED))
        return next(filter(self.is_header, top), None) or max(top, key=self.likeness, default=None)

    def roles(self, names: Sequence[str], where: str) -> dict[str, str]:
        """The column of each role that has one, among these folded names."""
        found = [name for name in names if name]
        listing = f"{where} has {', '.join(repr(name[:40]) for name in found[:20])}{', ...' * (len(found) > 20)}"
        roles = {}
        for role, candidates in self.candidates.items():
            present = [name for name in candidates if name in names]
            fix = f"name the right one with the argument {role}_column"
            if len(present) > 1:
                raise InputError(f"{where} has both {present[0]!r} and {present[1]!r}; {fix}")
            if present:
                roles[role] = present[0]
            elif role in _REQUIRED or getattr(self, role):
                raise InputError(f"there is no column {' or '.join(map(repr, candidates))}: {listing}; {fix}")
        for tag in self.tags:
            if fold(tag) not in names:
                raise InputError(f"there is no column {tag!r}, which tag_columns names: {listing}")
        if repeated := sorted(name for name in self.wanted if names.count(name) > 1):
            raise InputError(f"{where} has more than one column {repeated[0]!r}; rename all but one")
        return roles


@dataclass(frozen=True, slots=True)
class Sheet:
    roles: dict[str, str]
    rows: Iterable[Row]


def split_at_header(lines: Sequence[Line], columns: Columns) -> tuple[Line, Sequence[Line]]:
    """The header and what follows it. Anything above it is a title."""
    header = columns.header_of(lines)
    if header is None:
        raise InputError("it is empty")
    return header, lines[lines.index(header) + 1 :]


def sheet_of(header: Line, body: Sequence[Line], columns: Columns) -> Sheet:
    names = header.names()
    roles = columns.roles(names, f"the header in {header.place}")
    places = {name: at for at, name in enumerate(names) if name in columns.wanted}
    named = set(names) - {""}

    def rows() -> Iterator[Row]:
        for line in body:
            if named.issubset(line.names()):
                raise InputError(f"{line.place} repeats the header; remove it")
            yield Row(line.place, {name: line.cells[at] for name, at in places.items() if at < len(line.cells)})

    return Sheet(roles, rows())


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if not all(map(is_blank, line.cells)))
