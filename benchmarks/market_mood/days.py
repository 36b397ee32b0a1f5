"""Reads and checks rows in the schema of the NIFTY dataset."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.market_mood.moves import DIRECTIONS
from cutscore.benchmarks.standard.rows import DatasetRow, read_rows
from cutscore.benchmarks.table.values import CellError, as_number, as_text, decoded
from cutscore.data.formats.cells import is_blank
from cutscore.data.formats.paths import ABSENT, cell_at

_PRICE_ROW = re.compile(r"\s*(\d{4}-\d\d-\d\d),")
_ANSWER_CUE = re.compile(r"\bAnswer:\s*(?:(?:Rise|Fall|Neutral)[\s\d.%+-]*)?\Z")
_LARGEST_CHANGE = 0.5


@dataclass(frozen=True, kw_only=True, slots=True)
class Day:
    id: str
    evidence: str
    """The prices and headlines that the model sees."""
    first_price: date
    """The date of the oldest price in the evidence, or the day's own if there is none."""
    date: date
    direction: str
    percent: float


def read_days(files: Sequence[Path]) -> list[Day]:
    """The days in order of date, whatever the order of the rows."""
    days: dict[str, Day] = {}
    for file in files:
        for row in read_rows(str(file), [file], ("id", "date", "label", "pct_change"))[1]:
            day = _day_of(row)
            if days.setdefault(day.id, day) is not day:
                raise row.fault("id", f"holds {day.id!r}, which is also an earlier row's id")
    return sorted(days.values(), key=lambda day: (day.date, day.id))


def carve_split(days: Sequence[Day], split: str, test_size: float, seed: int | None) -> list[Day]:
    """One split of a source that has none. The test days are drawn by the seed, or with None are the latest."""
    if split not in ("train", "test"):
        raise InputError(f"a source without splits is cut into train and test, so it has no {split} split.")
    count = math.ceil(round(len(days) * test_size, 9))
    held_out = set(days[len(days) - count :] if seed is None else random.Random(seed).sample(days, count))
    return [day for day in days if (day in held_out) == (split == "test")]


def _day_of(row: DatasetRow) -> Day:
    today = row.read("date", _date)
    found = row.read("conversations", partial(_evidence, today))
    evidence, first_price = found or (row.read("news", _headlines), today)
    if (direction := row.text("label").title()) not in DIRECTIONS:
        raise row.fault("label", f"holds {direction[:40]!r}, which is not Rise, Fall or Neutral")
    return Day(
        id=row.text("id"),
        date=today,
        evidence=evidence,
        first_price=first_price,
        direction=direction,
        percent=row.read("pct_change", _percent),
    )


def _date(cell: Any) -> date:
    try:
        return datetime.fromisoformat(as_text(cell).replace("/", "-")).date()
    except ValueError:
        raise CellError("is not a date written as YYYY-MM-DD") from None


def _percent(cell: Any) -> float:
    # Within the limit, a comma can only be a decimal comma.
    fraction = as_number(as_text(cell).replace(",", ".").replace("−", "-"))
    if isinstance(fraction, str) or abs(fraction) > _LARGEST_CHANGE:
        raise CellError(f"is not a fraction from -{_LARGEST_CHANGE} to {_LARGEST_CHANGE}, such as 0.0109 for 1.09%")
    return 100.0 * fraction


def _headlines(cell: Any) -> str:
    lines = cell if isinstance(cell, list) else [cell]
    if not all(type(line) is str for line in lines) or not (text := _tidied("\n".join(lines))):
        raise CellError("is not text or a list of headlines")
    return text


def _question(turns: Any) -> str | None:
    """The first turn, after the dataset's instruction, or None if there are no turns. The second is the answer."""
    if turns is ABSENT or is_blank(turns):
        return None
    first = cell_at(decoded(turns, "a list of turns"), "0.value")
    if not isinstance(first, str):
        raise CellError('is not a list of turns like [{"role": "user", "value": "..."}]')
    if not (question := _ANSWER_CUE.sub("", _tidied(first.partition("Context:")[2]))):
        raise CellError("has no 'Context:' and prices in its first turn")
    return question


def _evidence(today: date, turns: Any) -> tuple[str, date] | None:
    """The question and its oldest price's date. A price from the day itself or later may hold the answer, and goes."""
    if not (question := _question(turns)):
        return None
    lines, dates = [], [today]
    for line in question.split("\n"):
        if row := _PRICE_ROW.match(line):
            try:
                dates.append(date.fromisoformat(row[1]))
            except ValueError:
                raise CellError(f"has a price for {row[1]}, which is no date") from None
        if not row or dates[-1] < today:
            lines.append(line)
    return "\n".join(lines).strip(), min(dates)


def _tidied(text: str) -> str:
    return "\n".join(line.strip() for line in text.strip().splitlines())
