"""One run's reward against another's, on the examples that they share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutscore.runs.matching import example_pairs, is_same_example, paired_ids
from cutscore.runs.records import PlannedBenchmark, Result
from cutscore.runs.run import Run
from cutscore.stats.intervals import Estimate
from cutscore.stats.significance import ALPHA, holm
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.figures import summarize
from cutscore.verdict.measures import Rows, measures_of
from cutscore.verdict.summary import BenchmarkSummary, Summary


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """The paired change in reward from one run to another."""

    change: Estimate
    p_value: float
    """One-sided, in the direction of the change, until `corrected`."""

    @property
    def is_real(self) -> bool:
        return self.p_value <= ALPHA


@dataclass(frozen=True, eq=False)
class Entrant:
    """One benchmark of one run."""

    label: str
    summary: Summary
    run: Run
    name: str

    @property
    def planned(self) -> PlannedBenchmark:
        return self.run.plan.benchmarks[self.name]

    @cached_property
    def scored(self) -> Sequence[Result]:
        return [result for result in self.run.results_of(self.name) if result.reward is not None]

    @cached_property
    def ids(self) -> set[str]:
        """Of the examples that have a score."""
        return {result.id for result in self.scored}

    @property
    def flaw(self) -> str:
        """Why it cannot be ranked or be a step of a history. Empty for a whole run."""
        if self.run.is_cut_short(self.name):
            return "it stopped early"
        if self.summary.shard or self.run.plan.only:
            return "it is one shard" if self.summary.shard else "it ran under --eval-only"
        return "it did not finish" if self.run.faults else "" if self.scored else "it has no score"

    def scores_like(self, other: "Entrant") -> bool:
        """Whether the same response would have the same score in both."""
        return (
            (self.planned.signature, self.run.plan.scoring) == (other.planned.signature, other.run.plan.scoring)
        ) and not scored_otherwise(self.planned, other.planned)

    def shared_with(self, other: "Entrant") -> set[str]:
        """The examples on which the two can be compared."""
        if not self.scores_like(other):
            return set()
        return paired_ids(self.run.plan, other.run.plan, self.name, "reward") & self.ids & other.ids

    def estimate(self, ids: Collection[str]) -> Estimate:
        """The reward on these examples."""
        estimate = measures_of(self.planned, self.scored)["reward"].estimate(self._rows(ids))
        assert estimate
        return estimate

    def against(self, other: "Entrant", ids: Collection[str]) -> Contrast:
        """The change from the other run to this one, by the test of `no_drop`."""
        evidence, rows = self._evidence(other, ids), self._rows(ids)
        now, before = evidence.pair("reward")
        change = now.change(before, rows)
        assert change
        test = evidence.test_change("reward", rows, change.value, wants_more=True, gain=change.value > 0)
        assert test
        return Contrast(change=change, p_value=test.p_value)

    def figures_against(self, other: "Entrant") -> BenchmarkSummary:
        """Every metric and slice on the examples that they share, with the other as the baseline."""
        own = self.summary.benchmarks[self.name]
        return summarize(self._evidence(other, self.shared_with(other)), own.cases, own.usage, None)

    def _evidence(self, other: "Entrant", ids: Collection[str]) -> Evidence:
        ours, theirs = ([result for result in each.scored if result.id in ids] for each in (self, other))
        return Evidence(benchmark=self.planned, results=ours, baseline_results=theirs)

    def _rows(self, ids: Collection[str]) -> Rows:
        return np.flatnonzero([example.id in ids for example in self.planned.examples])


def scored_otherwise(benchmark: PlannedBenchmark, other: PlannedBenchmark) -> int:
    """How many examples that both have were scored by other code of the user's, or from other cells."""
    pairs = example_pairs(benchmark, other)
    return sum(is_same_example(ours, theirs) and ours.scorer_digest != theirs.scorer_digest for ours, theirs in pairs)


def corrected(contrasts: Sequence[Contrast], family: int) -> list[Contrast]:
    """The contrasts under Holm's correction, where the data picked them out of `family` one-sided tests."""
    adjusted = holm([each.p_value for each in contrasts] + [1.0] * (family - len(contrasts)))
    return [replace(each, p_value=p_value) for each, p_value in zip(contrasts, adjusted, strict=False)]
