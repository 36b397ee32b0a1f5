"""A benchmark's figures as the rows of a table."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cutscore.reports.wording import interval, is_partial, money, number, seconds
from cutscore.runs.records import RATES, PlannedBenchmark
from cutscore.stats.intervals import Estimate
from cutscore.verdict.metric_kinds import AGREEMENT, CALLS, CHANGED, CORRECTED, TOKENS, Kind, Passing, kind_of
from cutscore.verdict.summary import BenchmarkSummary, Figures


@dataclass(frozen=True, slots=True)
class ScoreRow:
    """One metric, of a whole benchmark or of a slice."""

    metric: str
    slice: str | None
    estimate: Estimate | None
    baseline: Estimate | None
    delta: Estimate | None
    mark: str = ""
    """`~` before an estimate from the part of a run that came before an early stop."""
    paired: Estimate | None = None
    unpaired: Estimate | None = None
    """The two parts of `estimate`, where the baseline and the change cover only the first."""

    @property
    def whole(self) -> "ScoreRow":
        """Itself, without a baseline and a change that cover fewer examples than it does."""
        return replace(self, baseline=None, delta=None) if self.paired else self

    def parts(self) -> "list[tuple[str, ScoreRow]]":
        """Its lines in a table, each on one set of examples: itself with no name, then any `paired` and `unpaired`."""
        if not self.paired:
            return [("", self)]
        return [
            ("", self.whole),
            ("paired", replace(self, estimate=self.paired)),
            ("unpaired", replace(self.whole, estimate=self.unpaired)),
        ]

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
        return [self.mark + number(self.estimate.value), interval(self.estimate), f"{self.estimate.n:,}"]

    def baseline_cells(self) -> list[str]:
        """The baseline's value, the change and its interval."""
        if self.baseline is None or self.delta is None:
            return ["", "", ""]
        change = f"{self.delta.value:+z.3f}" if math.isfinite(self.delta.value) else "n/a"
        return [
            self.mark + number(self.baseline.value),
            self.mark + change,
            interval(self.delta, signed=True),
        ]


@dataclass(frozen=True, slots=True)
class TagRows:
    """The rows of one tag's slices."""

    tag: str
    rows: Sequence[ScoreRow]
    left_out: str
    """Says which of the tag's values have no row, if any."""


def row_of(benchmark: BenchmarkSummary, metric: str = "reward", slice_name: str | None = None) -> ScoreRow:
    """The row of one metric, for the whole benchmark or for the slice `TAG=VALUE`."""

    def find(figures: BenchmarkSummary | Figures | None) -> Estimate | None:
        if figures is None:
            return None
        return (figures.metrics if slice_name is None else figures.slices.get(slice_name, {})).get(metric)

    estimates = map(find, (benchmark, benchmark.baseline, benchmark.delta, benchmark.paired, benchmark.unpaired))
    own, baseline, delta, paired, unpaired = estimates
    return ScoreRow(metric, slice_name, own, baseline, delta, "~" if is_partial(benchmark) else "", paired, unpaired)


def metric_rows(benchmark: BenchmarkSummary) -> list[ScoreRow]:
    """The metrics that are not said elsewhere. The counts of tokens and of an app's calls go with the speed."""
    elsewhere = ["reward", TOKENS, *RATES]
    if benchmark.usage.calls:
        elsewhere.append(CALLS)
    return [row_of(benchmark, metric) for metric in benchmark.metrics if metric not in elsewhere]


def rate_rows(benchmark: BenchmarkSummary) -> list[ScoreRow]:
    """The shares of errors and of unparsed or truncated responses, where the run or its baseline has any."""
    rows = [row_of(benchmark, rate) for rate in RATES]
    return [row for row in rows if any(each and each.value for each in (row.estimate, row.baseline))]


def chief_rows(benchmark: BenchmarkSummary, planned: PlannedBenchmark) -> list[ScoreRow]:
    """The metrics that the user asked for by giving rollouts, criteria or labels. They stand beside the reward."""
    return [
        row
        for row in metric_rows(benchmark)
        if row.metric in planned.criteria or kind_of(planned, row.metric) in (Kind.PASSING, Kind.LABELLED)
    ]


def meaning(planned: PlannedBenchmark, metric: str) -> str:
    """What a metric measures, as far as that is known."""
    if metric in planned.criteria:
        questions = {example.criteria[metric] for example in planned.examples if metric in example.criteria}
        said = "The share on which the judge said yes"
        if metric in planned.versus:
            said = "The judge's choice against the baseline's response: 1 for a win, 0.5 for a tie and 0 for a loss"
        elif metric in planned.scales:
            said = "The judge's mean grade"
        return f"{said}. It was asked: {questions.pop()}" if len(questions) == 1 else said
    if declared := planned.metrics.get(metric) or planned.set_metrics.get(metric) or RATES.get(metric):
        return declared.doc
    if passing := Passing.named(metric):
        if passing.tries == 1:
            return "The chance that one try at an example passes"
        tries = f"all of {passing.tries} tries" if passing.needs_all else f"at least one of {passing.tries} tries"
        return f"The chance of passing {tries} at an example"
    if metric.endswith(AGREEMENT):
        return "How often people gave the same verdict as the judge"
    if metric.endswith(CORRECTED):
        return "What people would have given, estimated from the examples that they checked"
    return "The share of answers that differ from the baseline's" if metric == CHANGED else ""


def slice_rows(benchmark: BenchmarkSummary, most: int) -> list[TagRows]:
    """The reward by tag, the worst change first. A tag with more than `most` values shows the worst `most // 2`."""
    by_tag = defaultdict(list)
    for name in benchmark.slices:
        by_tag[name.partition("=")[0]].append(row_of(benchmark, slice_name=name))
    groups, whole = [], row_of(benchmark).cells()
    for tag, rows in by_tag.items():
        if [row.cells() for row in rows] == [whole]:  # its only value would repeat the benchmark's own row
            continue
        rows.sort(key=lambda row: _value(row.delta))
        if len(rows) <= most:
            groups.append(TagRows(tag, rows, ""))
            continue
        worst = sorted(rows, key=lambda row: (min(_value(row.delta), 0), _value(row.estimate)))[: most // 2]
        which = "worst" if benchmark.delta else "lowest"
        groups.append(TagRows(tag, worst, f"of {len(rows):,} values, the {len(worst)} {which} are shown"))
    return sorted(groups, key=lambda group: _value(group.rows[0].delta))


def share_of(value: float, bounds: tuple[float, float]) -> float:
    """Where a value lies in its range, from 0 to 1."""
    low, high = bounds
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _value(estimate: Estimate | None) -> float:
    return estimate.value if estimate and math.isfinite(estimate.value) else math.inf


def variant_table(benchmark: BenchmarkSummary) -> list[list[str]]:
    """The variants side by side, under a row of headings. Empty where there are none."""
    rows = []
    for name, variant in benchmark.variants.items():
        row = row_of(benchmark, slice_name=name)
        cells = {
            "variant": name,
            "reward": number(row.estimate.value) if row.estimate else "",
            "change": number(row.delta.value, signed=True) if row.delta else "",
            "time a case": "" if variant.seconds is None else seconds(variant.seconds),
            "tokens": "" if variant.tokens is None else f"{variant.tokens:,}",
            "cost": "" if variant.cost is None else money(variant.cost),
        }
        rows.append(cells)
    return filled_columns(rows) if rows else []


def filled_columns(rows: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """The headings and then each row's cells, without the columns that no row fills."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return [headings, *([row[heading] for heading in headings] for row in rows)]
