"""A comparison as lines for the terminal, and as a page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted
from cutscore.reports import wording
from cutscore.reports.compare.contrasts import Contrast, Entrant
from cutscore.reports.compare.differences import LabelledRuns, benchmark_names, differences
from cutscore.reports.compare.history import Step, history
from cutscore.reports.compare.standings import Place, standings
from cutscore.reports.html.page import render_page
from cutscore.reports.rows import ScoreRow, metric_rows, row_of, share_of
from cutscore.reports.terminal.lines import WIDTH, Line, listing, paragraph, table
from cutscore.runs.records import RATES
from cutscore.runs.run import Run
from cutscore.stats.intervals import Estimate
from cutscore.verdict.metric_kinds import range_of
from cutscore.verdict.summary import Summary

_CHART_WIDTH = 25
_MOST_SLICES = 40
_MOST_DIFFERENCES = 30
_MOST_RUNS_WITH_METRICS = 8
_SAME = "The runs have the same model, sampling, arguments, examples and prompts."
_METHOD = "Each p is from a paired test, corrected for the number of comparisons. Above 0.05 it may be chance."


@dataclass(frozen=True, slots=True)
class _MetricByRun:
    """One metric or slice, in each run that has it."""

    name: str
    bounds: tuple[float, float]
    rows: Sequence[tuple[int, ScoreRow]]
    """By the run's number."""


@dataclass(frozen=True, slots=True)
class _Compared:
    name: str
    notes: Sequence[str]
    bounds: tuple[float, float]
    places: Sequence[Place]
    steps: Sequence[Step]
    metrics: Sequence[_MetricByRun]
    slices: Sequence[_MetricByRun]
    slices_left_out: int

    @property
    def conclusion(self) -> str:
        ranked = [place for place in self.places if not place.excluded]
        if len(ranked) < 2 or not ranked[0].reward:
            return "No two runs can be ranked." if len(self.places) > 1 else ""
        best, examples = ranked[0].entrant, counted(ranked[0].reward.n, "example")
        close = [f"#{place.entrant.number}" for place in ranked if place.contrast and not place.contrast.is_real]
        lead = f"On the {examples} that they share, #{best.number} {best.label}"
        if not close:
            return f"{lead} is best, by more than chance."
        return f"{lead} scores highest, but cannot be told apart from {', '.join(close)}."

    @property
    def span(self) -> tuple[float, float]:
        """Of the chart over time: the tenths of the range that its intervals reach."""
        low, high = self.bounds
        first = min(math.floor(10 * share_of(step.reward.low, self.bounds)) for step in self.steps)
        last = max(math.ceil(10 * share_of(step.reward.high, self.bounds)) for step in self.steps)
        return (low + (high - low) * first / 10, low + (high - low) * last / 10) if first < last else self.bounds


class Comparison:
    def __init__(self, runs: LabelledRuns, *, over_time: bool = False, unread: Sequence[str] = ()) -> None:
        """`unread` says why each folder that is missing from `runs` could not be opened."""
        self._runs, self._unread = runs, unread
        self._benchmarks = [_compared(name, runs, over_time) for name in benchmark_names(runs)]
        self._differences = list(differences(runs))
        if (rest := len(self._differences) - _MOST_DIFFERENCES) > 1:
            self._differences[_MOST_DIFFERENCES:] = [f"and {rest:,} more"]

    def lines(self) -> list[Line]:
        lines = [Line("runs", "heading")]
        for number, (label, summary, run) in enumerate(self._runs, 1):
            facts = "; ".join([summary.model, *_facts(summary, run)])
            lines += paragraph(f"  #{number} ", f"{label}: {facts}")
        lines += [line for why in self._unread for line in paragraph("  left out: ", why, "warning")]
        for compared in self._benchmarks:
            lines += [Line(""), *_standings_lines(compared), *_history_lines(compared)]
        found = [line for text in self._differences for line in paragraph("  - ", text, "warning")]
        lines += [Line(""), Line("differences", "heading"), *(found or [Line(f"  {_SAME}")])]
        return [*lines, Line(""), *paragraph("", _METHOD)]

    def html(self) -> str:
        return render_page(
            "comparison.html",
            scripted=False,
            runs=[(wording.setting(label), summary, _facts(summary, run)) for label, summary, run in self._runs],
            unread=self._unread,
            benchmarks=self._benchmarks,
            differences=self._differences or [_SAME],
            method=_METHOD,
            standing=_standing,
            step_text=_step_text,
            share_of=share_of,
        )


def _facts(summary: Summary, run: Run) -> list[str]:
    judge = [f"judge {wording.judge_usage(summary)}"] if summary.judge else []
    return [*wording.provenance(run.plan), wording.usage(summary), *judge]


def _compared(name: str, runs: LabelledRuns, over_time: bool) -> _Compared:
    entrants = [
        Entrant(number, wording.setting(label), summary, run, name)
        for number, (label, summary, run) in enumerate(runs, 1)
        if name in summary.benchmarks
    ]
    held = {each.number: each.summary.benchmarks[name] for each in entrants}

    def measure(metric: str, slice_name: str | None = None) -> _MetricByRun:
        rows = [(number, row_of(benchmark, metric, slice_name)) for number, benchmark in held.items()]
        lows, highs = zip(*(range_of(each.run.plan.benchmarks[name], metric) for each in entrants), strict=True)
        return _MetricByRun(slice_name or metric, (min(lows), max(highs)), rows)

    metrics = dict.fromkeys(row.metric for benchmark in held.values() for row in metric_rows(benchmark))
    metrics |= dict.fromkeys(
        rate for rate in RATES for each in held.values() if rate in each.metrics and each.metrics[rate].value
    )
    slices = list(dict.fromkeys(slice_name for benchmark in held.values() for slice_name in benchmark.slices))
    return _Compared(
        name=name,
        notes=list(dict.fromkeys(note for benchmark in held.values() for note in benchmark.notes)),
        bounds=measure("reward").bounds,
        places=standings(entrants),
        steps=history(entrants) if over_time else [],
        metrics=[measure(metric) for metric in metrics],
        slices=[measure("reward", slice_name) for slice_name in slices[:_MOST_SLICES]],
        slices_left_out=max(len(slices) - _MOST_SLICES, 0),
    )


def _standing(place: Place, places: Sequence[Place]) -> list[str]:
    """Its reward and interval, its cost and median latency, how far it is behind, and whether that is real."""
    summary, name = place.entrant.summary, place.entrant.name
    cost, latency = summary.benchmarks[name].usage.cost, summary.serving.get(name, {}).get("latency_p50")
    cells = [
        *ScoreRow("reward", None, place.reward, None, None, wording.is_partial(summary.benchmarks[name])).cells()[:2],
        "-" if cost is None else wording.money(cost),
        wording.seconds(latency.value) if latency else "-",
    ]
    if not (contrast := place.contrast):
        leads = not place.excluded and any(each.contrast for each in places)
        return [*cells, "", "highest" if leads else "not ranked"]
    finding = "worse" if contrast.is_real else "cannot tell"
    return [*cells, wording.number(contrast.change.value, signed=True), f"{finding}, {_p(contrast)}"]


def _step_text(step: Step) -> str:
    if not (step.contrast and step.previous):
        return ""
    contrast, before, now = step.contrast, step.previous.summary.model, step.entrant.summary.model
    text = (
        f"{step.direction or 'no clear change'} from #{step.previous.number}: "
        f"{wording.number(contrast.change.value, signed=True)} on {counted(contrast.change.n, 'example')} "
        f"({contrast.worse:,} worse, {contrast.better:,} better), {_p(contrast)}"
    )
    return text + (f"; the model went from {before} to {now}" if step.direction and before != now else "")


def _p(contrast: Contrast) -> str:
    return "p < 0.001" if contrast.p_value < 0.001 else f"p = {contrast.p_value:.{3 if contrast.p_value < 0.1 else 2}f}"


def _label(entrant: Entrant) -> str:
    return f"  #{entrant.number} {one_line(entrant.label, wording.SENTENCE_LIMIT)}"


def _standings_lines(compared: _Compared) -> Iterator[Line]:
    rows = [[one_line(compared.name, WIDTH), "reward", "95% interval", "cost", "latency", "behind", ""]]
    heading, *others = table(
        rows + [[_label(place.entrant), *_standing(place, compared.places)] for place in compared.places]
    )
    yield Line(heading, "heading")
    yield from map(Line, others)
    yield from paragraph("  ", compared.conclusion)
    for place in compared.places:
        if place.excluded:
            yield from paragraph("  ", f"#{place.entrant.number} is not ranked: {place.excluded}.", "warning")
    for measure in compared.metrics if len(compared.places) <= _MOST_RUNS_WITH_METRICS else ():
        name = one_line(measure.name, 40).ljust(max(len(one_line(each.name, 40)) for each in compared.metrics))
        yield from listing(f"  {name}  ", [f"#{number} {row.cells()[0]}" for number, row in measure.rows])
    for note in compared.notes:
        yield from paragraph("  note: ", note)


def _history_lines(compared: _Compared) -> Iterator[Line]:
    if not compared.steps:
        return
    low, high = (f"{end:g}" for end in compared.span)
    rows = [
        [
            one_line(f"{compared.name} over time", WIDTH),
            "",
            "reward",
            f" {low}{high.rjust(_CHART_WIDTH - len(low))} ",
            "",
        ]
    ]
    for step in compared.steps:
        cells = [wording.moment(step.entrant.run.plan.started)[:16], wording.number(step.reward.value)]
        mark = step.direction or ("unpaired" if not step.previous and step is not compared.steps[0] else "")
        rows.append([_label(step.entrant), *cells, _chart(step.reward, compared.span), mark])
    heading, *others = table(rows)
    yield from (Line(""), Line(heading, "heading"), *map(Line, others))
    for step in compared.steps:
        if step.direction:
            yield from paragraph(f"  #{step.entrant.number} ", _step_text(step))


def _chart(estimate: Estimate, bounds: tuple[float, float]) -> str:
    """In ASCII, which every terminal and log can show."""
    cells = [" "] * _CHART_WIDTH
    points = (estimate.low, estimate.value, estimate.high)
    low, value, high = (round(share_of(point, bounds) * (_CHART_WIDTH - 1)) for point in points)
    cells[low : high + 1] = "-" * (high + 1 - low)
    cells[value] = "o"
    return f"|{''.join(cells)}|"
