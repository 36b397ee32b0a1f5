"""One run's reward against another's, on the examples that they share."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from cutscore.core.grading import TOLERANCE
from cutscore.runs.matching import paired_ids
from cutscore.runs.run import Run
from cutscore.stats.intervals import Estimate, change_interval, mean_interval
from cutscore.stats.resampling import cluster_totals
from cutscore.stats.significance import drop_p_value, holm
from cutscore.verdict.measures import cluster_numbers
from cutscore.verdict.summary import Summary

_ALPHA = 0.05
_FINEST_DRAWN = 1e-4


@dataclass(frozen=True, kw_only=True)
class Contrast:
    change: Estimate
    worse: int
    better: int
    p_value: float
    """One-sided, in the direction of the change, until `corrected`."""

    @property
    def is_real(self) -> bool:
        return self.p_value <= _ALPHA


@dataclass(frozen=True, eq=False)
class Entrant:
    """One benchmark of one run."""

    number: int
    label: str
    summary: Summary
    run: Run
    name: str

    @cached_property
    def rewards(self) -> Mapping[str, Sequence[float]]:
        """Of each example's scored rollouts."""
        found = defaultdict(list)
        for result in self.run.results_of(self.name):
            if result.reward is not None:
                found[result.id].append(result.reward)
        return dict(found)

    @property
    def flaw(self) -> str:
        """Why its scores stand for no whole run."""
        if self.run.early_stop and self.name in self.run.early_stop.used:
            return "it stopped early"
        if self.summary.shard or self.run.plan.only:
            return "it is one shard" if self.summary.shard else "it ran under --eval-only"
        return "it did not finish" if self.run.faults else "" if self.rewards else "it has no scored case"

    def scores_like(self, other: "Entrant") -> bool:
        return self.run.plan.benchmarks[self.name].signature == other.run.plan.benchmarks[self.name].signature

    def shared_with(self, other: "Entrant") -> set[str]:
        if not self.scores_like(other):
            return set()
        return (
            paired_ids(self.run.plan, other.run.plan, self.name, "reward") & self.rewards.keys() & other.rewards.keys()
        )

    def estimate(self, ids: Collection[str]) -> Estimate:
        ordered, clusters, bounds = self._frame(ids)
        return mean_interval([fmean(self.rewards[id_]) for id_ in ordered], clusters, bounds)

    def against(self, other: "Entrant", ids: Collection[str]) -> Contrast:
        ordered, clusters, bounds = self._frame(ids)
        pairs = [(self.rewards[id_], other.rewards[id_]) for id_ in ordered]
        changes = np.array([fmean(own) - fmean(theirs) for own, theirs in pairs])
        change = change_interval(changes, clusters, bounds)
        # Swapping an example's two results is fair only when both had as many tries.
        matched = np.array([fmean(own[: len(theirs)]) - fmean(theirs[: len(own)]) for own, theirs in pairs])
        return Contrast(
            change=change,
            worse=int((changes < -TOLERANCE).sum()),
            better=int((changes > TOLERANCE).sum()),
            p_value=_p_value(-matched if change.value > 0 else matched, clusters),
        )

    def _frame(self, ids: Collection[str]) -> tuple[list[str], list[int], tuple[float, float]]:
        planned = self.run.plan.benchmarks[self.name]
        numbers = cluster_numbers(planned).tolist()
        held = {
            example.id: number for example, number in zip(planned.examples, numbers, strict=True) if example.id in ids
        }
        return list(held), list(held.values()), planned.metrics["reward"].range


def corrected(contrasts: Sequence[Contrast], family: int) -> list[Contrast]:
    """By Holm's method, where the data picked these out of `family` one-sided tests."""
    adjusted = holm([each.p_value for each in contrasts] + [1.0] * (family - len(contrasts)))
    return [replace(each, p_value=p_value) for each, p_value in zip(contrasts, adjusted, strict=False)]


def _p_value(changes: "np.ndarray", clusters: Sequence[int]) -> float:
    drawn = drop_p_value(changes, clusters)
    if not math.isclose(drawn, _FINEST_DRAWN):
        return drawn
    # Random swaps resolve no further, and among many runs nothing would then differ. Hoeffding's bound goes on.
    sums = cluster_totals(changes.reshape(-1, 1), clusters)
    return min(drawn, math.exp(-float(sums.sum() ** 2 / (2 * (sums**2).sum()))))
