"""Which side of an edge the mean of a finite set lies on, from as few of its members as will show it.

This is the betting test without replacement of Waudby-Smith and Ramdas, "Estimating means of bounded random variables
by betting". One capital bets that the mean is above the edge and one that it is below. A capital that is wrong is
never expected to grow, so it reaches 1 / risk with a chance of at most the risk, however often it is looked at.
"""

import math
from typing import Any

import numpy as np

ABOVE, OPEN, BELOW = 1, 0, -1
_MOST_STAKED = 0.75
_ROUNDING = 1e-11


class SideTest:
    """A sequential test of whether the mean of `size` values lies above or below `edge`.

    It takes values from 0 to 1, in a uniformly random order. Given arrays, it runs a test for each of their places.
    """

    def __init__(self, size: int, edge: float, *, risk_above: float, risk_below: float) -> None:
        """Each risk is the chance of naming that side wrongly."""
        self._size, self._edge = size, edge
        self._goals = -math.log(risk_above), -math.log(risk_below)
        self._seen = 0
        self._sum: Any = 0.0
        self._squares: Any = 0.25  # with a mean of 1/2, one pseudo-observation
        self._log_above: Any = 0.0
        self._log_below: Any = 0.0
        self.side: Any = OPEN
        """Once named it stays, unless arithmetic alone proves the other."""

    def add(self, value: Any) -> None:
        needed = (self._size * self._edge - self._sum) / (self._size - self._seen)
        gap = (self._sum + 0.5) / (self._seen + 1) - needed
        bet = gap / (self._squares / (self._seen + 1) + gap**2)
        self._log_above += np.log1p(_affordable(bet, needed) * (value - needed))
        self._log_below += np.log1p(_affordable(-bet, 1 - needed) * (needed - value))
        self._seen += 1
        self._sum += value
        self._squares += (value - (self._sum + 0.5) / (self._seen + 1)) ** 2

        by_betting = (self._log_above >= self._goals[0]) * ABOVE + (self._log_below >= self._goals[1]) * BELOW
        lead, margin = self._sum - self._size * self._edge, self._size * _ROUNDING
        certain = (lead > margin) * ABOVE + (lead + self._size - self._seen < -margin) * BELOW
        self.side = np.where(certain, certain, np.where(self.side, self.side, by_betting))


def _affordable(bet: Any, worst_loss: Any) -> Any:
    return np.minimum(np.maximum(bet, 0), _MOST_STAKED / np.maximum(worst_loss, _ROUNDING))
