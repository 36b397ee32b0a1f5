"""Writes a move as an answer, and reads moves from a response in time linear in its length."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

from cutscore.metrics.parsers import final_text

DIRECTIONS = ("Rise", "Fall", "Neutral")

_REQUIRED_FORM = re.compile(r"(?:(?:Rise|Neutral)\n[+-]?|Fall\n(?:[+-]|(?=[0.]+%)))[0-9]+(?:\.[0-9]+)?%")
_MARKUP = re.compile(r"</?[a-z]{1,20}>|\\[a-z]{1,20}|[*_`#$\\{}\"]")
_DASHES = str.maketrans("−–‐‑－—％", "----- %")
_DIRECTION = re.compile(r"\b(?:rise|fall|neutral)\b", re.IGNORECASE | re.ASCII)
_NEGATION = re.compile(r"\b(?:no|not|never|neither|cannot|unlikely)\b|n['’]t\b", re.IGNORECASE)
_FORECAST = re.compile(
    r"(?:I|We) (?:expect|predict|forecast)\b[^.,;]{0,60} (?:to|will|a)(?: be| stay)? (?i:rise|fall|neutral)"
)
# Under any other label, such as `Yesterday:` or `Least likely:`, a direction is only mentioned.
_LABEL = re.compile(
    r"""(?ix) (?: [\W\d] | \b (?: the|my|is|for|final|first|next|daily|day|date|line|market|spy|answer|response|output
    | label|direction|move|movement|predicted|prediction|expected|forecast|conclusion|result ) \b )*+"""
)
_SENTENCE_GOES_ON = re.compile(r" ?(?!(?:by|of)\b)[^\W\d]")
_NUMBER = re.compile(
    r"""
    (?: \d+[.)][ ] )?                                       # a list's marker
    (?: [^%]{0,60}? (?:change|move|percent|pct|size|magnitude|return|predict|expect|forecast)
        (?: [^%:=]{0,40}[:=] | [^%\d]{0,30}? ) )?           # words that introduce the change
    \W{0,8}? (?: (?:by|of|about|around|approximately)[ ]~? ){0,2}
    (?P<sign>[+-]?) (?P<digits> (?>\d+(?:[.,]\d+)? | \.\d+) (?:e[+-]?\d++)? )
    (?: [ ]?(?:%|per[ ]?cent) (?! [ ]?(?:-|to|or)[ ]?[+-]?\d | [ ]?(?:confiden|probab|chance) )
      | \W*+$ )                                             # a percentage that is no range or odds, or a bare number
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_LABEL = 60


@dataclass(frozen=True, slots=True)
class Move:
    direction: str
    percent: float | None


def written(direction: str, percent: float) -> str:
    """The two lines of an answer, with two decimals or as many of six as the number needs."""
    digits = f"{round(percent, 6) + 0.0:+.6f}"  # adding zero drops the sign of -0.0
    return f"{direction}\n{digits[:-4]}{digits[-4:].rstrip('0')}%"


def in_required_form(text: str, days: int) -> bool:
    lines = [line.strip() for line in (final_text(text) or "").splitlines() if line.strip()]
    return len(lines) == 2 * days and all(
        _REQUIRED_FORM.fullmatch("\n".join(lines[start : start + 2])) for start in range(0, len(lines), 2)
    )


def read_moves(text: str, days: int) -> list[Move | None]:
    """A move for each day, in order. Of too many the last count; of too few the last days have none."""
    plain = _MARKUP.sub("", (final_text(text) or "").translate(_DASHES))
    # A line that ends in a colon only announces the next.
    lines = [line for raw in plain.splitlines() if (line := " ".join(raw.split())) and not _is_heading(line)]
    mentions = [(line, following) for line, following in pairwise([*lines, ""]) if _DIRECTION.search(line)]
    stated = [(line, following) for line, following in mentions if _states_direction(line)]
    if not stated and days == 1 and len(_directions_in(plain)) == 1:
        stated = [(line, following) for line, following in mentions if _is_forecast(line)][-1:]
    moves = [_move_in(line, following) for line, following in stated[-days - 1 :]]
    if len(moves) > days and len(set(moves)) > 1 and all(move.percent is None for move in moves):
        moves = []  # a list of the choices
    return [*moves[-days:], *[None] * (days - len(moves))]


def _is_heading(line: str) -> bool:
    return line.endswith(":") and not _DIRECTION.search(line)


def _directions_in(text: str) -> set[str]:
    return set(map(str.title, _DIRECTION.findall(text)))


def _states_direction(line: str) -> bool:
    """Whether one direction opens the line, or follows a label, and is not the start of a sentence."""
    before, after = _DIRECTION.split(line, maxsplit=1)
    if len(before) > _LONGEST_LABEL or _SENTENCE_GOES_ON.match(after) or len(_directions_in(line)) > 1:
        return False
    return bool(_LABEL.fullmatch(before))


def _is_forecast(line: str) -> bool:
    return bool(_FORECAST.match(line)) and not _NEGATION.search(line)


def _move_in(line: str, following: str) -> Move:
    (direction,) = _directions_in(line)
    after = _DIRECTION.split(line, maxsplit=1)[1]
    number = _NUMBER.match(after) or (None if _DIRECTION.search(following) else _NUMBER.match(following))
    if number is None:
        return Move(direction, None)
    sign = number["sign"] or ("-" if direction == "Fall" else "+")
    percent = float(sign + number["digits"].replace(",", ".")) + 0.0
    return Move(direction, percent if math.isfinite(percent) else None)
