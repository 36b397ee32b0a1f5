"""Keeps a run within `--eval-max-cost`."""

from collections.abc import Callable

from cutscore.core.types import Usage
from cutscore.runs.spending import Price, cost_of


class Budget:
    """Adds up what the model and the judge cost, and calls `on_spent` with a reason once asking must stop.

    It counts from zero in each shard, and again when a run is resumed.
    """

    def __init__(self, most: float, on_spent: Callable[[str], None]) -> None:
        self._most, self._on_spent = most, on_spent
        self._spent = self._highest_cost = 0.0
        self._timeouts = 0
        self.why_cost_unknown: str | None = None
        """Why the cost is unknown, which fails the run however far it got."""

    def charge(self, who: str, usage: Usage | None, price: Price | None) -> None:
        """Add one call of `who`, the model or the judge. A call of unknown cost stops the run too."""
        if (cost := cost_of(usage, price)) is None:
            option = "--eval-price" if who == "model" else "--eval-judge-price"
            lack = f"reports no cost, and has no {option}" if usage else "reports no usage"
            self.why_cost_unknown = self.why_cost_unknown or f"--eval-max-cost cannot be kept: the {who} {lack}"
            self._on_spent(self.why_cost_unknown)
            return
        self._spent += cost
        self._highest_cost = max(self._highest_cost, cost)
        self._stop_if_spent()

    def charge_timeout(self) -> None:
        """Add an attempt that never said its cost. It is likely a long one, so it counts as the costliest call."""
        self._timeouts += 1
        self._stop_if_spent()

    def _stop_if_spent(self) -> None:
        if self._spent + self._timeouts * self._highest_cost >= self._most * (1 - 1e-9):
            self._on_spent(f"the cost reached --eval-max-cost={self._most:g}")
