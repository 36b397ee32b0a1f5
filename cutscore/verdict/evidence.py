"""What one benchmark's gates are decided on: its results, and the baseline's."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cutscore.runs.records import PlannedBenchmark, Result
from cutscore.stats.significance import DropTest
from cutscore.verdict import versus
from cutscore.verdict.broken import Fates
from cutscore.verdict.measures import Floats, Measure, Rows, measures_of
from cutscore.verdict.metric_kinds import CORRECTED, case_value, source_of


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One benchmark's results and the baseline's, from which its measures and tests are made on demand."""

    benchmark: PlannedBenchmark
    results: Sequence[Result]
    """In the plan's order, as are the baseline's."""
    baseline_results: Sequence[Result] | None
    """The baseline's results, for the examples that pair."""
    paired_ids: Callable[[str], Collection[str]] | None = None
    """For a metric, the examples that it compares on, where those may be fewer."""
    passing: Sequence[str] = ()
    """The `pass@K` and `pass^K` that are wanted."""
    extra: Mapping[str, Measure] = field(default_factory=dict)
    """Measures that take more than this run's results, and have no change from a baseline."""
    timeouts: tuple[float | None, float | None] = (None, None)
    """This run's `--eval-timeout` and the baseline's, which stand in for the latency of a failed request."""
    unequal_load: str | None = None
    """Why this run's latencies do not compare with the baseline's."""
    why_incomplete: str | None = None
    """Why the results do not stand for the whole plan."""
    fates: Fates = field(default_factory=Fates)
    caveats: Sequence[str] = ()
    """What each gate on these results must say of them."""

    @cached_property
    def measures(self) -> Mapping[str, Measure]:
        """This run's, by metric."""
        measures = measures_of(self.benchmark, self.results, self.passing)
        if self.baseline_results is not None:
            measures |= versus.run_measures(self.benchmark, measures, self.paired_rows)
        return {**measures, **self.extra}

    @cached_property
    def baseline_measures(self) -> Mapping[str, Measure] | None:
        """The baseline's measures, on the examples that pair."""
        if self.baseline_results is None:
            return None
        measures = measures_of(self.benchmark, self.baseline_results, self.passing)
        measures |= versus.baseline_measures(self.benchmark, measures)
        return {name: measure.only(self.paired_rows(name)) for name, measure in measures.items()}

    def paired_rows(self, metric: str) -> Rows:
        """The places in the plan of the examples on which the metric compares with the baseline's."""
        if self.paired_ids:
            ids = self.paired_ids(source_of(metric))
        else:
            ids = {result.id for result in self.baseline_results or ()}
        return np.flatnonzero([example.id in ids for example in self.benchmark.examples])

    @cached_property
    def matched(self) -> "Evidence":
        """The first rollouts of each example, as many as both runs have. Itself, if that is all of them.

        Swapping an example's two results is fair only when both had as many tries. Failed requests, and cases that a
        metric does not apply to, count as tries: which rollouts stay must not depend on how they turned out.
        """
        assert self.baseline_results is not None
        ours, theirs = (Counter(result.id for result in results) for results in (self.results, self.baseline_results))
        if all(theirs[id_] in (0, count) for id_, count in ours.items()):
            return self
        results, earlier = (_first(results, ours & theirs) for results in (self.results, self.baseline_results))
        return replace(self, results=results, baseline_results=earlier)

    def unrecorded(self, metric: str) -> Floats:
        """For each example, how many of its cases failed an assert before they recorded the metric.

        A threshold counts such a case at its worst, or the worst responses would escape it. A comparison with a
        baseline leaves it out, since one that fails in both runs is no change.
        """
        benchmark = self.benchmark
        name = metric if metric in benchmark.metrics else metric.removesuffix(CORRECTED)
        if name not in benchmark.metrics or name in benchmark.versus:
            return np.zeros(len(benchmark.examples))
        asserted = (each for each in self.results if each.failed_assert and each.error is None)
        counts = Counter(each.id for each in asserted if case_value(benchmark, each, name) is None)
        for example in benchmark.examples:
            if example.test and name in example.test.unmeasured:
                del counts[example.id]
        return np.array([counts[example.id] for example in benchmark.examples], dtype=np.float64)

    def for_threshold(self, metric: str, *, wants_more: bool) -> Measure:
        """This run's measure, with its failed requests and its unrecorded cases counting against it."""
        failed = self.measures[metric].failed + self.unrecorded(metric)
        return replace(self.measures[metric], failed=failed).counting_failures(at_low_end=wants_more)

    def pair(self, metric: str, *, wants_more: bool = True) -> tuple[Measure, Measure]:
        """This run's measure and the baseline's, with the failed requests of both counting against this run."""
        assert self.baseline_measures
        return (
            self.measures[metric].counting_failures(at_low_end=wants_more),
            self.baseline_measures[metric].counting_failures(at_low_end=not wants_more),
        )

    def test_change(self, metric: str, rows: Rows, change: float, *, wants_more: bool, gain: bool) -> DropTest | None:
        """Tests whether `change` from the baseline is a real loss, or with `gain` a real gain.

        Failed requests count as in `pair`. None if the metric applies to no rollout that both runs have.
        """
        now, before = self.matched.pair(metric, wants_more=wants_more)
        if not len(rows := now.shared_rows(before, rows)):
            return None
        return before.drop_test(now, rows, change) if wants_more == gain else now.drop_test(before, rows, -change)

    def cases_in(self, rows: Rows) -> tuple[list[Result], list[Result]]:
        """This run's results for these examples, and the baseline's."""
        ids = {self.benchmark.examples[row].id for row in rows.tolist()}
        return [r for r in self.results if r.id in ids], [r for r in self.baseline_results or () if r.id in ids]


def _first(results: Sequence[Result], room: Counter[str]) -> list[Result]:
    """As many of each example's first results as `room` has for its id."""
    kept = []
    for result in results:
        if room[result.id]:
            room[result.id] -= 1
            kept.append(result)
    return kept
