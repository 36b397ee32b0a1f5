"""Finds the header in a grid of cells, such as a CSV file or a worksheet."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from cutscore import InputError
from cutscore.data.formats.cells import Cell, Row, Sheet, fold, members

_ROWS_SEARCHED = 50


@dataclass(frozen=True, slots=True)
class GridLine:
    """A row of a grid that is not blank."""

    place: str
    cells: Sequence[Cell]

    def names(self) -> list[str]:
        return [fold(cell) if isinstance(cell, str) else "" for cell in self.cells]


@dataclass(frozen=True, slots=True)
class HeaderSearch:
    """What tells a header from the titles above it and the rows below."""

    required: Sequence[Collection[str]]
    """For each column that must be there, the folded names that it may have."""
    given: Sequence[str] = ()
    """The names, for a grid with no header."""
    preferred: Collection[str] = ()
    """Of two lines that would do, one with any of these names wins."""

    def likeness(self, line: GridLine) -> tuple[int, int, int]:
        """How much a line looks like the header: its required columns, a preferred one, then how many names it has."""
        names = set(line.names()) - {""}
        required = sum(not names.isdisjoint(choices) for choices in self.required)
        return required, not names.isdisjoint(self.preferred), len(names)

    def is_header(self, line: GridLine) -> bool:
        return self.likeness(line)[0] == len(self.required)

    def header_of(self, lines: Iterable[GridLine]) -> GridLine | None:
        """The first line that names the required columns, or else the likeliest, for the message."""
        top = list(islice(lines, _ROWS_SEARCHED))
        header = max(filter(self.is_header, top), key=lambda line: self.likeness(line)[1], default=None)
        return header or max(top, key=self.likeness, default=None)

    def split(self, lines: Iterator[GridLine]) -> tuple[GridLine, Iterator[GridLine]]:
        """The header and what follows it. Anything above it is a title."""
        top = list(islice(lines, _ROWS_SEARCHED))
        header = self.header_of(top)
        if header is None:
            raise InputError("it is empty")
        if self.given:
            header = GridLine("the argument columns", self.given)
            return header, _without_repeats(header, chain(top, lines))
        return header, _without_repeats(header, chain(top[top.index(header) + 1 :], lines))


def sheet_of(header: GridLine, body: Iterable[GridLine]) -> Sheet:
    named = [(at, cell.strip()) for at, cell in enumerate(header.cells) if isinstance(cell, str) and cell.strip()]
    rows = (
        Row(line.place, members([(name, line.cells[at] if at < len(line.cells) else "") for at, name in named]))
        for line in body
    )
    return Sheet(f"the header in {header.place}", [name for _, name in named], rows, is_grid=True)


def _without_repeats(header: GridLine, body: Iterable[GridLine]) -> Iterator[GridLine]:
    named = set(header.names()) - {""}
    for line in body:
        # The count spares a wide row of numbers the folding of every cell.
        if len(set(line.cells)) >= len(named) and named.issubset(line.names()):
            raise InputError(f"{line.place} repeats the header; remove it or, if it is an example, rename a column")
        yield line
