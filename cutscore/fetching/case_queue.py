"""Which case the fetcher asks for next."""

from bisect import bisect_right
from collections import deque
from collections.abc import Hashable, Iterable, Sequence

OPEN, ON_DEMAND, HELD, RUNNING, DONE = range(5)
"""A case's states. One that is open may be asked for ahead of its test; one on demand only when its test wants it; one
that is held also when it is released."""


class CaseQueue:
    """The state of each case, and the place that each reader (a worker, or this process) has come to.

    No case starts unless it lies within `window` places after the one that some reader last wanted, and in its stage.
    """

    def __init__(self, states: Iterable[int], window: int, stage_starts: Sequence[int]) -> None:
        self.states = bytearray(states)
        self.window = window
        self.places: dict[Hashable, int] = {}
        self.urgent: deque[int] = deque()
        """Cases that go before all others, wherever they lie."""
        self._stage_ends = [*stage_starts, len(self.states)]

    def next_case(self) -> int | None:
        """The open case that some reader will want soonest."""
        if self.urgent:
            return self.urgent.popleft()
        best, reach = None, self.window
        for start in self.places.values():
            end = min(start + reach, self._stage_ends[bisect_right(self._stage_ends, start)])
            if (found := self.states.find(OPEN, start, end)) >= 0:
                best, reach = found, found - start
        return best
