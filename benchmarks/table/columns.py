"""Decides which column is which."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cutscore import InputError
from cutscore.benchmarks.tabular.cells import Row, fold
from cutscore.benchmarks.tabular.grid import HeaderSearch, Line

_USUAL_NAMES = {"prompt": ("prompt", "question"), "target": ("target", "answer"), "id": ("id",), "image": ("image",)}
_REQUIRED = ("prompt", "target")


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

    @cached_property
    def search(self) -> HeaderSearch:
        return HeaderSearch([self.candidates[role] for role in _REQUIRED])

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


def sheet_of(header: Line, body: Iterable[Line], columns: Columns) -> Sheet:
    names = header.names()
    roles = columns.roles(names, f"the header in {header.place}")
    places = {name: at for at, name in enumerate(names) if name in columns.wanted}
    rows = [
        Row(line.place, {name: line.cells[at] for name, at in places.items() if at < len(line.cells)}) for line in body
    ]
    return Sheet(roles, rows)
