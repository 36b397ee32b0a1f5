"""Groups days into requests in which no day's evidence gives away another's answer."""

from collections import deque
from collections.abc import Sequence

from cutscore.benchmarks.market_mood.days import Day

# Both are calendar days, since a source may lack any number of trading days.
_LEAST_GAP = 21  # eight trading days and the next, with a week to spare for closures
_LONGEST_WAIT_FOR_A_MOVE = 7  # a day's move may show only in the next trading day's price


def batches_of(days: Sequence[Day], size: int) -> list[list[Day]]:
    """Deals days, given in order of date, to the batches in turn. Days that lie too close open further batches."""
    full, rest = divmod(len(days), size)
    waiting: deque[tuple[list[Day], int]] = deque(([], room) for room in [size] * full + [rest] if room)
    batches: list[list[Day]] = []
    for day in days:
        # The first in the queue has waited longest, so if it cannot take the day, none can.
        batch, room = waiting.popleft() if waiting and _can_take(waiting[0][0], day) else ([], size)
        if not batch:
            batches.append(batch)
        batch.append(day)
        if len(batch) < room:
            waiting.append((batch, room))
    return batches


def _can_take(batch: Sequence[Day], day: Day) -> bool:
    return not batch or (
        (day.date - batch[-1].date).days >= _LEAST_GAP
        and (day.first_price - batch[-1].date).days > _LONGEST_WAIT_FOR_A_MOVE
    )
