"""Several runs side by side, for `cutscore compare`. It gives no verdict."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutscore.core.escaping import one_line
from cutscore.reports import wording
from cutscore.reports.differences import LabelledRuns, benchmark_names, differences
from cutscore.reports.lines import WIDTH, Line, listing, paragraph, table
from cutscore.reports.page import render_page
from cutscore.reports.rows import Row, range_of, row_of, share_of
from cutscore.runs.records import RATES
from cutscore.stats.intervals import Estimate

_CHART_WIDTH = 31
_MOST_SLICES = 40
_SAME = "The runs have the same model, sampling, arguments, examples and prompts."
_CAUTION = "Intervals that overlap can hide a real change: cutscore report --eval-baseline pairs the examples."


@dataclass(frozen=True, slots=True)
class _Measure:
    """One metric or slice, in each run that has it."""

    name: str
    bounds: tuple[float, float]
    rows: Sequence[tuple[int, Row]]
    """By the run's number."""


@dataclass(frozen=True, slots=True)
class _Compared:
    name: str
    notes: Sequence[str]
    reward: _Measure
    metrics: Sequence[_Measure]
    slices: Sequence[_Measure]
    slices_left_out: int


def comparison_lines(runs: LabelledRuns) -> list[Line]:
    lines = [Line("runs", "heading")]
    for number, (label, summary, _) in enumerate(runs, 1):
        lines += paragraph(f"  #{number} ", f"{label}: {summary.model}; {wording.usage(summary)}")
    for name in benchmark_names(runs):
        lines += [Line(""), *_benchmark_lines(_compared(name, runs), runs)]
    found = [line for text in differences(runs) for line in paragraph("  - ", text, "warning")]
    lines += [Line(""), Line("differences", "heading"), *(found or [Line(f"  {_SAME}")])]
    return [*lines, Line(""), Line(_CAUTION)]


def render_comparison_html(runs: LabelledRuns) -> str:
    return render_page(
        "comparison.html",
        scripted=False,
        runs=[(wording.setting(label), summary) for label, summary, _ in runs],
        benchmarks=[_compared(name, runs) for name in benchmark_names(runs)],
        differences=list(differences(runs)),
        same=_SAME,
        caution=_CAUTION,
    )


def _compared(name: str, runs: LabelledRuns) -> _Compared:
    held = {number: each.benchmarks[name] for number, (_, each, _) in enumerate(runs, 1) if name in each.benchmarks}

    def measure(metric: str, slice_name: str | None = None) -> _Measure:
        rows = [(number, row_of(benchmark, metric, slice_name)) for number, benchmark in held.items()]
        lows, highs = zip(
            *(range_of(runs[number - 1][2].plan.benchmarks[name], metric) for number in held), strict=True
        )
        return _Measure(slice_name or metric, (min(lows), max(highs)), rows)

    metrics = dict.fromkeys(
        metric
        for benchmark in held.values()
        for metric, estimate in benchmark.metrics.items()
        if metric != "reward" and (metric not in RATES or estimate.value)
    )
    slices = list(dict.fromkeys(slice_name for benchmark in held.values() for slice_name in benchmark.slices))
    return _Compared(
        name=name,
        notes=list(dict.fromkeys(note for benchmark in held.values() for note in benchmark.notes)),
        reward=measure("reward"),
        metrics=[measure(metric) for metric in metrics],
        slices=[measure("reward", slice_name) for slice_name in slices[:_MOST_SLICES]],
        slices_left_out=max(len(slices) - _MOST_SLICES, 0),
    )


def _benchmark_lines(compared: _Compared, runs: LabelledRuns) -> Iterator[Line]:
    low, high = (f"{end:g}" for end in compared.reward.bounds)
    axis = f" {low}{high.rjust(_CHART_WIDTH - len(low))} "
    rows = [[one_line(compared.name, WIDTH), "reward", "95% interval", "n", axis]]
    for number, row in compared.reward.rows:
        label = one_line(runs[number - 1][0], wording.SENTENCE_LIMIT)
        rows.append([f"  #{number} {label}", *row.cells(), _chart(row.estimate, compared.reward.bounds)])
    heading, *others = table(rows)
    yield Line(heading, "heading")
    yield from map(Line, others)
    for measure in compared.metrics:
        name = one_line(measure.name, 40).ljust(max(len(one_line(each.name, 40)) for each in compared.metrics))
        yield from listing(f"  {name}  ", [f"#{number} {row.cells()[0]}" for number, row in measure.rows])
    for note in compared.notes:
        yield from paragraph("  note: ", note)


def _chart(estimate: Estimate | None, bounds: tuple[float, float]) -> str:
    """In ASCII, which every terminal and log can show."""
    cells = [" "] * _CHART_WIDTH
    if estimate and all(map(math.isfinite, points := (estimate.low, estimate.value, estimate.high))):
        low, value, high = (round(share_of(point, bounds) * (_CHART_WIDTH - 1)) for point in points)
        cells[low : high + 1] = "-" * (high + 1 - low)
        cells[value] = "o"
    return f"|{''.join(cells)}|"
