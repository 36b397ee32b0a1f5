"""A benchmark's figures as the rows of a table."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cutscore.reports.wording import interval, number
from cutscore.runs.records import RATES, PlannedBenchmark
from cutscore.stats.intervals import Estimate
from cutscore.verdict.summary import BenchmarkSummary, Figures


@dataclass(frozen=True, slots=True)
class Row:
    """One metric, of a whole benchmark or of a slice."""

    metric: str
    slice: str | None
    estimate: Estimate | None
    baseline: Estimate | None
    delta: Estimate | None

    @property
    def direction(self) -> str:
        """`rose` or `fell` where the change's interval excludes zero."""
        if self.delta is None:
            return ""
        return "rose" if self.delta.low > 0 else "fell" if self.delta.high < 0 else ""

    def cells(self) -> list[str]:
        """The value, its interval and n."""
        if self.estimate is None:
            return ["n/a", "", "0"]
        return [number(self.estimate.value), interval(self.estimate), f"{self.estimate.n:,}"]

    def baseline_cells(self) -> list[str]:
        """The baseline's value, the change and its interval."""
        if self.baseline is None or self.delta is None:
            return ["", "", ""]
        change = f"{self.delta.value:+z.3f}" if math.isfinite(self.delta.value) else "n/a"
        return [number(self.baseline.value), change, interval(self.delta, signed=True)]


@dataclass(frozen=True, slots=True)
class TagRows:
    tag: str
    rows: Sequence[Row]
    left_out: str
    """Says which of the tag's values have no row, if any."""


def row_of(benchmark: BenchmarkSummary, metric: str = "reward", slice_name: str | None = None) -> Row:
    def find(figures: BenchmarkSummary | Figures | None) -> Estimate | None:
        if figures is None:
            return None
        return (figures.metrics if slice_name is None else figures.slices.get(slice_name, {})).get(metric)

    return Row(metric, slice_name, find(benchmark), find(benchmark.baseline), find(benchmark.delta))


def metric_rows(benchmark: BenchmarkSummary) -> list[Row]:
    """The benchmark's own metrics besides the reward."""
    return [row_of(benchmark, metric) for metric in benchmark.metrics if metric not in ("reward", *RATES)]


def slice_rows(benchmark: BenchmarkSummary, most: int) -> list[TagRows]:
    """The reward by tag. A tag with more than `most` values shows half as many: those that did worst."""
    by_tag = defaultdict(list)
    for name in benchmark.slices:
        by_tag[name.partition("=")[0]].append(row_of(benchmark, slice_name=name))
    groups = []
    for tag, rows in by_tag.items():
        if len(rows) <= most:
            groups.append(TagRows(tag, rows, ""))
            continue
        worst = sorted(rows, key=lambda row: (min(_value(row.delta), 0), _value(row.estimate)))[: most // 2]
        which = "that fell most" if benchmark.delta else "lowest"
        groups.append(TagRows(tag, worst, f"of {len(rows):,} values, the {len(worst)} {which} are shown"))
    return groups


def range_of(planned: PlannedBenchmark, metric: str) -> tuple[float, float]:
    declared = planned.metrics.get(metric) or planned.set_metrics.get(metric)
    return declared.range if declared else (0.0, 1.0)


def share_of(value: float, bounds: tuple[float, float]) -> float:
    """Where a value lies in its range, from 0 to 1."""
    low, high = bounds
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _value(estimate: Estimate | None) -> float:
    return estimate.value if estimate and math.isfinite(estimate.value) else math.inf
