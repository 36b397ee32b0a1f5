"""What one benchmark's gates are decided on: its results, and the baseline's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cutscore.runs.records import EarlyStop, PlannedBenchmark, Result
from cutscore.verdict.measures import Measure, measures_of


@dataclass(frozen=True, kw_only=True)
class Evidence:
    benchmark: PlannedBenchmark
    results: Sequence[Result]
    """In the plan's order, as are the baseline's."""
    earlier: Sequence[Result] | None
    gap: str | None = None
    """Why the results do not stand for the whole plan."""
    stop: EarlyStop | None = None
    """Set if it cut this benchmark short."""

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        return measures_of(self.benchmark, self.results)

    @cached_property
    def baseline(self) -> Mapping[str, Measure] | None:
        return None if self.earlier is None else measures_of(self.benchmark, self.earlier)

    @cached_property
    def matched(self) -> "Evidence":
        """The first rollouts of each example, as many as both runs have. Itself, if that is all of them.

        Swapping an example's two results is fair only when both had as many tries. Failed requests, and cases that a
        metric does not apply to, count as tries: which rollouts stay must not depend on how they turned out.
        """
        assert self.earlier is not None
        ours, theirs = (Counter(result.id for result in results) for results in (self.results, self.earlier))
        if all(theirs[id_] == count for id_, count in ours.items()):
            return self
        results, earlier = (_first(results, ours & theirs) for results in (self.results, self.earlier))
        return Evidence(benchmark=self.benchmark, results=results, earlier=earlier, gap=self.gap)

    def pair(self, metric: str, *, wants_more: bool = True) -> tuple[Measure, Measure]:
        """This run's measure and the baseline's, with the failed requests of both counting against this run."""
        assert self.baseline
        return (
            self.measures[metric].counting_failures(at_low_end=wants_more),
            self.baseline[metric].counting_failures(at_low_end=not wants_more),
        )


def _first(results: Sequence[Result], room: Counter[str]) -> list[Result]:
    kept = []
    for result in results:
        if room[result.id]:
            room[result.id] -= 1
            kept.append(result)
    return kept
