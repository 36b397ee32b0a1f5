"""One metric of one run, gathered per example so that any slice of it can be estimated or paired with a baseline."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cutscore.core.grading import TOLERANCE
from cutscore.runs.records import RATES, PlannedBenchmark, Result
from cutscore.stats.formulas import Formula
from cutscore.stats.intervals import Estimate, change_interval, mean_interval, set_change_interval, set_interval
from cutscore.stats.reruns import RerunNoise, rerun_noise
from cutscore.stats.significance import DropTest, changed_clusters, mean_drop_test, set_drop_p_value
from cutscore.verdict.metric_kinds import Passing, case_value, counts_of, range_of

Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.intp]
"""Examples, by their places in the benchmark's plan."""


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One metric's values in one run, from which estimates, changes and tests are computed on any `rows`.

    Every array has a row for each planned example. Rollouts are averaged before anything else is done.
    """

    sums: Floats
    """Over an example's scored rollouts: of the metric itself, or of the totals that its formula takes."""
    squares: Floats | None = None
    """The sum of the squares of the same values, for a plain mean."""
    scored: Floats
    """How many of an example's rollouts have a value."""
    failed: Floats
    """How many of them are errors."""
    clusters: Rows
    bounds: tuple[float, float]
    formula: Formula | None = None
    passing: Passing | None = None
    """With it `sums` counts the right rollouts, and an example's value is their chance of passing."""
    stand_in: float | None = None
    """What a failed case counts as. With None it is left out."""

    def counting_failures(self, *, at_low_end: bool) -> "Measure":
        """The same measure, with each failed case counted at one end of the range."""
        return replace(self, stand_in=self.bounds[0 if at_low_end else 1])

    def only(self, rows: Rows) -> "Measure":
        """The same measure, as if no other example had run."""
        kept = np.zeros(len(self.scored))
        kept[rows] = 1
        return replace(self, scored=self.scored * kept, failed=self.failed * kept)

    def estimate(self, rows: Rows) -> Estimate | None:
        """The value and its interval. None if the metric applies to no case of these examples."""
        if not len(rows := self._with_value(rows)):
            return None
        if self.formula is None:
            return mean_interval(self._means(rows), self.clusters[rows], self.bounds)
        padded = self._counts_failures(rows)
        return set_interval(self._totals(rows, padded), self.clusters[rows], self._statistic(padded), self.bounds)

    def only_value(self) -> float | None:
        """The mean of a measure that has one example. None if the metric does not apply to it."""
        rows = self._with_value(np.arange(1))
        return float(self._means(rows)[0]) if len(rows) else None

    def shared_rows(self, before: "Measure", rows: Rows) -> Rows:
        """Those of the rows that have a value in both measures."""
        return before._with_value(self._with_value(rows))

    def change(self, before: "Measure", rows: Rows) -> Estimate | None:
        """The paired change from `before`. None if none of these examples has a value in both."""
        if not len(rows := self.shared_rows(before, rows)):
            return None
        if self.formula is None:
            bounds = max(self.bounds, before.bounds)  # they differ where the top is the largest value seen
            return change_interval(self._means(rows) - before._means(rows), self.clusters[rows], bounds)
        after, earlier, statistic = self._paired_totals(before, rows)
        return set_change_interval(after, earlier, self.clusters[rows], statistic, self.bounds)

    def scaled_changes(self, before: "Measure") -> tuple[Floats, Rows]:
        """Each example's change as a share of the range, and its cluster, for those that both have. For a mean."""
        rows = self.shared_rows(before, np.arange(len(self.scored)))
        return (self._means(rows) - before._means(rows)) / (self.bounds[1] - self.bounds[0]), self.clusters[rows]

    def signs_of_change(self, before: "Measure") -> list[int]:
        """-1, 0 or 1 for each example that both have."""
        rows = self.shared_rows(before, np.arange(len(self.scored)))
        changes = self._means(rows) - before._means(rows)
        return [0 if abs(change) <= TOLERANCE else 1 if change > 0 else -1 for change in changes.tolist()]

    def drop_test(self, before: "Measure", rows: Rows, drop: float) -> DropTest:
        """Tests whether this is lower than `before`, on rows that both have. `drop` is the difference as reported."""
        clusters, (low, high) = self.clusters[rows], self.bounds
        if self.formula is None:
            return mean_drop_test(self._means(rows) - before._means(rows), clusters, drop / (high - low))
        after, earlier, statistic = self._paired_totals(before, rows)
        return DropTest(
            p_value=set_drop_p_value(after, earlier, clusters, statistic),
            drop=drop / (high - low),
            clusters=len(np.unique(clusters)),
            changed=changed_clusters(after, earlier, clusters, statistic),
        )

    def rerun_noise(self, rows: Rows) -> RerunNoise | None:
        """How far a plain mean would move if these examples ran again. None unless some have several rollouts."""
        rows, (low, high), stand_in = self._with_value(rows), self.bounds, self.stand_in or 0
        failed = self._counted_failures(rows)
        counts = self.scored[rows] + failed
        if self.squares is None or not (counts > 1).any():
            return None
        means, mean_squares = self._means(rows), (self.squares[rows] + failed * stand_in**2) / counts
        variances = np.maximum(mean_squares - means**2, 0) * counts / np.maximum(counts - 1, 1)
        # The mean of (x - low) * (high - x) is 0 only if every value is at an end of the range.
        is_binary = bool((abs((low + high) * means - mean_squares - low * high) <= TOLERANCE).all())
        return rerun_noise(variances, counts, high - low if is_binary and not np.ptp(counts) else 0)

    def _counted_failures(self, rows: Rows) -> Floats:
        return np.zeros(len(rows)) if self.stand_in is None else self.failed[rows]

    def _counts_failures(self, rows: Rows) -> bool:
        return bool(self._counted_failures(rows).any())

    def _with_value(self, rows: Rows) -> Rows:
        return rows[self.scored[rows] + self._counted_failures(rows) >= (self.passing.tries if self.passing else 1)]

    def _means(self, rows: Rows) -> Floats:
        failed = self._counted_failures(rows)
        sums, counts = self.sums[rows, 0] + failed * (self.stand_in or 0), self.scored[rows] + failed
        if self.passing:
            return np.array(list(map(self.passing.chance, sums.astype(int).tolist(), counts.astype(int).tolist())))
        means: Floats = sums / counts
        return means

    def _totals(self, rows: Rows, padded: bool) -> Floats:
        """Each example's mean totals. Padding adds the weights with which `_statistic` mixes in failed cases."""
        scored, failed = self.scored[rows], self._counted_failures(rows)
        low, high = self.bounds
        padding = [scored, failed * (self.stand_in == low), failed * (self.stand_in == high)] if padded else []
        totals: Floats = np.column_stack([self.sums[rows], *padding]) / (scored + failed)[:, np.newaxis]
        return totals

    def _statistic(self, padded: bool) -> Any:
        """The formula; on padded totals, moved towards the stand-in by the failed cases' share."""
        formula, (low, high) = self.formula, self.bounds
        assert formula

        def mixed(totals: Floats) -> Floats:
            scored, at_low, at_high = totals[:, -3:].T
            with np.errstate(all="ignore"):
                weighed = scored * formula(totals[:, :-3]) + at_low * low + at_high * high
                return np.asarray(weighed / totals[:, -3:].sum(axis=1))

        return mixed if padded else formula

    def _paired_totals(self, before: "Measure", rows: Rows) -> tuple[Floats, Floats, Any]:
        padded = self._counts_failures(rows) or before._counts_failures(rows)
        return self._totals(rows, padded), before._totals(rows, padded), self._statistic(padded)


def measures_of(
    benchmark: PlannedBenchmark, results: Iterable[Result], passing: Iterable[str] = ()
) -> dict[str, Measure]:
    """Every metric of the benchmark on these results, which may be a baseline's and hold further examples."""
    places = {example.id: place for place, example in enumerate(benchmark.examples)}
    planned = [result for result in results if result.id in places]
    scored = [result for result in planned if result.error is None]
    failed = np.bincount([places[r.id] for r in planned if r.error is not None], minlength=len(places)).astype(float)
    clusters = cluster_numbers(benchmark)

    def gather(
        cases: Sequence[Result], values: Sequence[Any], bounds: tuple[float, float], formula: Formula | None = None
    ) -> Measure:
        rows = np.array([places[result.id] for result in cases], dtype=np.intp)
        sums = np.zeros((len(places), len(formula.row((), {})) if formula else 1))
        np.add.at(sums, rows, np.array(values, dtype=float).reshape(len(rows), sums.shape[1]))
        counts = np.bincount(rows, minlength=len(places)).astype(float)
        squares = None if formula else np.bincount(rows, np.square(values, dtype=float), len(places)).astype(float)
        return Measure(
            sums=sums, squares=squares, scored=counts, failed=failed, clusters=clusters, bounds=bounds, formula=formula
        )

    def mean_of(name: str, cases: Sequence[Result]) -> Measure:
        values = [case_value(benchmark, result, name) for result in cases]
        applying = [result for result, value in zip(cases, values, strict=True) if value is not None]
        return gather(applying, [value for value in values if value is not None], range_of(benchmark, name))

    measures = {name: mean_of(name, scored) for name in benchmark.metrics}
    for name, set_metric in benchmark.set_metrics.items():
        formula = Formula(set_metric.formula, benchmark.classes)
        cases = [r for r in scored if r.labels or r.counts]
        measures[name] = gather(cases, [formula.row(r.labels, r.counts) for r in cases], set_metric.range, formula)
    unit = RATES["error_rate"].range
    for name in passing:
        right = [result.reward == benchmark.metrics["reward"].range[1] for result in scored]
        measures[name] = replace(gather(scored, right, unit), passing=Passing.named(name))
    measures |= {name: mean_of(name, scored) for name in ("unparsed_rate", "truncated_rate")}
    measures["error_rate"] = replace(mean_of("error_rate", planned), failed=np.zeros(len(places)))
    for name in counts_of(benchmark):
        if name not in measures:
            # A count has no top, so the most that was seen stands in for one.
            most = max((case_value(benchmark, result, name) or 1 for result in scored), default=1)
            measures[name] = replace(mean_of(name, scored), bounds=(0, most))
    return measures


def slices_of(benchmark: PlannedBenchmark) -> dict[tuple[str, str], Rows]:
    """The rows of each tag's values: tags as the examples give them, values sorted with numbers in their order."""
    rows: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, example in enumerate(benchmark.examples):
        for tag, value in example.tags.items():
            rows[tag][value].append(place)
    return {
        (tag, value): np.array(by_value[value], dtype=np.intp)
        for tag, by_value in rows.items()
        for value in sorted(by_value, key=lambda value: (value.zfill(20) if value.isdecimal() else value, value))
    }


def cluster_numbers(benchmark: PlannedBenchmark) -> Rows:
    """A number for each example, which those of one cluster share."""
    first_place: dict[str, int] = {}
    return np.array(
        [
            place if example.cluster is None else first_place.setdefault(example.cluster, place)
            for place, example in enumerate(benchmark.examples)
        ],
        dtype=np.intp,
    )
