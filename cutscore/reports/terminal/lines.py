"""Lines for a terminal: safe to print, and laid out within its width."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cutscore.core.escaping import one_line, printable, shortened
from cutscore.core.plurals import counted
from cutscore.reports.wording import SENTENCE_LIMIT, Tone

WIDTH = 100
_NARROWEST_LABEL = 16
_LONGEST_FIRST_LINE = 400


@dataclass(frozen=True, slots=True)
class Line:
    """A line of text that is safe to print, and its colour."""

    text: str
    tone: Tone = "plain"


def paragraph(lead: str, text: str, tone: Tone = "plain", *, hanging: int = 0) -> list[Line]:
    """The text after `lead`, wrapped under its own start unless `hanging` gives the indent."""
    return _wrapped(lead, one_line(text, SENTENCE_LIMIT).split(), tone, hanging)


def passage(lead: str, text: str, most: int | None = None) -> list[Line]:
    """A paragraph, and under it the text's further lines with their own spacing, which a diff needs.

    With `most`, there are no more of those than that, and none is wider than the terminal.
    """
    first, *rest = [line.rstrip() for line in printable(text).split("\n") if line.strip()] or [""]
    indent = " " * (len(lead) + (2 if lead.isspace() else 0))
    further = [indent + line for line in rest]
    if most is None:
        return [*paragraph(lead, first, hanging=len(indent)), *map(Line, further)]
    shown = [shortened(line, WIDTH) for line in further[:most]]
    if len(further) > most:
        shown.append(f"{indent}(and {counted(len(further) - most, 'more line')})")
    return [*paragraph(lead, one_line(first, _LONGEST_FIRST_LINE), hanging=len(indent)), *map(Line, shown)]


def listing(lead: str, items: Sequence[str], tone: Tone = "plain") -> list[Line]:
    """The items with commas, wrapped only between them. No items give no line."""
    pieces = [one_line(item, WIDTH - len(lead) - 1) for item in items]
    return _wrapped(lead, [f"{piece}," for piece in pieces[:-1]] + pieces[-1:], tone)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of a printable label and figures. Labels give way, in their middle, where the figures need the room."""
    label_width, *widths = (max(map(_width, column)) for column in zip(*rows, strict=True))
    label_width = min(label_width, max(WIDTH - sum(widths) - 2 * len(widths), _NARROWEST_LABEL))
    return [
        "  ".join([_fitted(label, label_width), *map(str.rjust, figures, widths)]).rstrip() for label, *figures in rows
    ]


def _wrapped(lead: str, pieces: Iterable[str], tone: Tone, hanging: int = 0) -> list[Line]:
    texts: list[str] = []
    for piece in pieces:
        if texts and _width(f"{texts[-1]} {piece}") <= WIDTH:
            texts[-1] += f" {piece}"
        else:
            texts.append((" " * (hanging or len(lead)) if texts else lead) + piece)
    return [Line(text, tone) for text in texts]


def _fitted(label: str, width: int) -> str:
    shown, kept = label, width // 2
    while _width(shown) > width:
        shown, kept = f"{label[:kept]}...{label[-kept:]}", kept - 1
    return shown + " " * (width - _width(shown))


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
