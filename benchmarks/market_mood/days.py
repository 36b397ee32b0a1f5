"""Reads and checks rows in the schema of the NIFTY dataset."""

import json
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, TypeVar

from cutscore import InputError
from cutscore.benchmarks.market_mood.moves import DIRECTIONS
from cutscore.data.blocks import Block, read_blocks
from cutscore.data.formats.cells import Number, is_blank
from cutscore.data.formats.paths import cell_at

T = TypeVar("T")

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
    for block, index in _rows(files):
        day = _day_at(block, index)
        if days.setdefault(day.id, day) is not day:
            raise block.fault(index, "id", f"{day.id!r} is also an earlier row's id.")
    return sorted(days.values(), key=lambda day: (day.date, day.id))


def carve_split(days: Sequence[Day], split: str, test_size: float, seed: int | None) -> list[Day]:
    """One split of a source that has none. The test days are drawn by the seed, or with None are the latest."""
    if split not in ("train", "test"):
        raise InputError(f"a source without splits is cut into train and test, so it has no {split} split.")
    count = math.ceil(round(len(days) * test_size, 9))
    held_out = set(days[len(days) - count :] if seed is None else random.Random(seed).sample(days, count))
    chosen = [day for day in days if (day in held_out) == (split == "test")]
    if not chosen:
        raise InputError(f"test_size={test_size:g} leaves none of the {len(days)} days in the {split} split.")
    return chosen


def _rows(files: Sequence[Path]) -> Iterator[tuple[Block, int]]:
    for file in files:
        for block in read_blocks(file, required=("id", "date", "label", "pct_change")):
            yield from ((block, index) for index in range(len(block.places)))


def _day_at(block: Block, index: int) -> Day:
    def is_filled(column: str) -> bool:
        return column in block.columns and not is_blank(block.columns[column][index])

    def cell(column: str, read: Callable[[Any], T]) -> T:
        if not is_filled(column):
            raise block.fault(index, column, "there is no value.")
        value = block.columns[column][index]
        try:
            return read(value)
        except ValueError as error:
            raise block.fault(index, column, f"{str(value)[:40]!r} {error}.") from error

    today = cell("date", _date)
    if is_filled("conversations"):
        evidence, first_price = cell("conversations", lambda turns: _evidence(_question(turns), today))
    else:
        evidence, first_price = cell("news", _headlines), today
    return Day(
        id=cell("id", lambda value: str(value).strip()),
        date=today,
        evidence=evidence,
        first_price=first_price,
        direction=cell("label", _direction),
        percent=cell("pct_change", _percent),
    )


def _date(value: Any) -> date:
    try:
        return datetime.fromisoformat(str(value).strip().replace("/", "-")).date()
    except ValueError:
        raise ValueError("is not a date written as YYYY-MM-DD") from None


def _direction(value: Any) -> str:
    if (direction := str(value).strip().title()) not in DIRECTIONS:
        raise ValueError("is not Rise, Fall or Neutral")
    return direction


def _percent(value: Any) -> float:
    # Within the limit, a comma can only be a decimal comma.
    text = str(value).strip().replace(",", ".").replace("−", "-")
    try:
        percent = 100 * float(text)
    except ValueError:
        percent = math.nan
    if not abs(percent) <= 100 * _LARGEST_CHANGE:
        raise ValueError(f"is not a fraction from -{_LARGEST_CHANGE} to {_LARGEST_CHANGE}, such as 0.0109 for 1.09%")
    return percent


def _headlines(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    if not lines or not all(isinstance(line, str) and not isinstance(line, Number) for line in lines):
        raise ValueError("is not text or a list of headlines")
    return _tidied("\n".join(lines))


def _question(turns: Any) -> str:
    """The first turn, after the dataset's instruction. The second turn is the answer."""
    try:
        first = (json.loads(turns) if isinstance(turns, str) else turns)[0]
        _, _, question = cell_at(first, "value").partition("Context:")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError('is not a list of turns like [{"role": "user", "value": "..."}]') from None
    if not question.strip():
        raise ValueError("has no 'Context:' and prices in its first turn")
    return _ANSWER_CUE.sub("", _tidied(question))


def _evidence(question: str, today: date) -> tuple[str, date]:
    """Drops any price from the day itself or later, since it may hold the answer."""
    lines, dates = [], [today]
    for line in question.split("\n"):
        if row := _PRICE_ROW.match(line):
            dates.append(date.fromisoformat(row[1]))
        if not row or dates[-1] < today:
            lines.append(line)
    return "\n".join(lines).strip(), min(dates)


def _tidied(text: str) -> str:
    return "\n".join(line.strip() for line in text.strip().splitlines())
