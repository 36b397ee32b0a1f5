"""A comparison as lines for the terminal, and as a page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted, first_few
from cutscore.reports import wording
from cutscore.reports.compare.contrasts import Contrast, Entrant
from cutscore.reports.compare.differences import LabelledRuns, benchmark_names, differences, listed
from cutscore.reports.compare.history import history, story
from cutscore.reports.compare.standings import Place, standings
from cutscore.reports.compare.together import with_tests_together
from cutscore.reports.examples import examples_of
from cutscore.reports.html.case_data import CaseList, with_cases
from cutscore.reports.html.page import link_name, render_page
from cutscore.reports.rows import ScoreRow, filled_columns, meaning, metric_rows, rate_rows, row_of, share_of
from cutscore.reports.terminal.lines import WIDTH, Line, listing, paragraph, table
from cutscore.runs.run import Run
from cutscore.stats.intervals import Estimate
from cutscore.verdict.metric_kinds import range_of
from cutscore.verdict.summary import Summary

_CHART_WIDTH = 25
_MOST_SLICES = 40
_MOST_DIFFERENCES = 30
_MOST_RUNS_WITH_METRICS = 8
_SAME = "The runs have the same model, sampling, arguments, examples and prompts."
_SAME_TESTS = "None was found. A test calls its own model, which may have changed."
_CHART_KEY = "The o is a run's reward, and the dashes are its 95% interval."
_METHOD = "Each p is from a paired test, corrected for the number of comparisons. Above 0.05 it may be chance."


@dataclass(frozen=True, slots=True)
class _MetricByRun:
    """One metric or slice, in each run that has it."""

    name: str
    bounds: tuple[float, float]
    rows: Sequence[tuple[Entrant, ScoreRow]]
    meaning: str


class _Compared:
    """One benchmark in all the runs that have it: their ranking, any history, and each metric and slice."""

    def __init__(self, name: str, runs: LabelledRuns, over_time: bool) -> None:
        entrants = [Entrant(label, summary, run, name) for label, summary, run in runs if name in summary.benchmarks]
        held = [each.summary.benchmarks[name] for each in entrants]
        metrics = dict.fromkeys(row.metric for each in held for row in metric_rows(each))
        metrics |= dict.fromkeys(row.metric for each in held for row in rate_rows(each))
        slices = list(dict.fromkeys(slice_name for each in held for slice_name in each.slices))
        self.name = name
        self.notes = list(dict.fromkeys(note for each in held for note in each.notes))
        self.bounds = _metric_by_run(entrants, "reward").bounds
        self.places = standings(entrants)
        self.steps = history(entrants) if over_time else []
        self.story = story(self.steps)
        self.metrics = [_metric_by_run(entrants, metric) for metric in metrics]
        self.slices = [_metric_by_run(entrants, "reward", slice_name) for slice_name in slices[:_MOST_SLICES]]
        self.slices_left_out = len(slices) - len(self.slices)

    @property
    def conclusion(self) -> str:
        """The ranking in a sentence."""
        ranked = [place for place in self.places if not place.excluded]
        if len(ranked) < 2 or not ranked[0].reward:
            return "No two runs can be ranked." if len(self.places) > 1 else ""
        top = [place.entrant.label for place in ranked if place.is_top]
        rest = ranked[len(top) :]
        close = [place.entrant.label for place in rest if place.contrast and not place.contrast.is_real]
        lead = f"On the {counted(ranked[0].reward.n, 'example')} that they share, {listed(top, ' and ')}"
        if not rest:
            return f"{lead} have the same score."
        said = "share the highest score" if len(top) > 1 else "scores highest"
        if close:
            return f"{lead} {said}, but cannot be told apart from {listed(close, ' or ')}."
        return f"{lead} {said}." if len(top) > 1 else f"{lead} is best, by more than chance."

    @property
    def no_change(self) -> str:
        """What a history with no real change says."""
        if not self.steps or self.story:
            return ""
        if any(step.previous for step in self.steps):
            return "No change from one run to the next is more than chance."
        return "No two of these runs share enough examples to be tested."

    @property
    def pairs(self) -> dict[Entrant, tuple[Entrant, Entrant]]:
        """The two runs that each ranked run's row leads to: it and the highest, or for that the runner-up."""
        best, *others = [place.entrant for place in self.places if not place.excluded] or [self.places[0].entrant]
        return {each: (each, best) for each in others} | ({best: (others[0], best)} if others else {})

    @property
    def table(self) -> list[list[str]]:
        """The ranking's headings, and each place's cells."""
        return filled_columns([_standing(place, self.places) for place in self.places])

    @property
    def span(self) -> tuple[float, float]:
        """The ends of the chart over time: the tenths of the range that its intervals reach."""
        low, high = self.bounds
        first = min(math.floor(10 * share_of(step.reward.low, self.bounds)) for step in self.steps)
        last = max(math.ceil(10 * share_of(step.reward.high, self.bounds)) for step in self.steps)
        return (low + (high - low) * first / 10, low + (high - low) * last / 10) if first < last else self.bounds


class Comparison:
    """Several runs, ranked on each benchmark and, with `over_time`, also as a history in the order given."""

    def __init__(self, runs: LabelledRuns, *, over_time: bool = False, unread: Sequence[str] = ()) -> None:
        """`unread` says why each folder that is missing from `runs` could not be opened."""
        runs = with_tests_together(runs)
        self._runs, self._unread = runs, unread
        self._benchmarks = [_Compared(name, runs, over_time) for name in benchmark_names(runs)]
        self._differences = first_few(list(differences(runs)), _MOST_DIFFERENCES)
        self._same = _SAME_TESTS if any(run.plan.has_ordinary_tests for _, _, run in runs) else _SAME

    def lines(self) -> list[Line]:
        """The comparison for a terminal: the findings, and then what the runs were."""
        lines = []
        for compared in self._benchmarks:
            lines += [*_history_lines(compared), *_standings_lines(compared), Line("")]
        lines.append(Line("runs"))
        for label, summary, run in self._runs:
            lines += paragraph("  ", f"{label}: {'; '.join(_facts(summary, run))}", hanging=4)
        lines += [line for why in self._unread for line in paragraph("  left out: ", why)]
        found = [line for text in self._differences for line in paragraph("  - ", text)]
        lines += [Line(""), Line("differences"), *(found or [Line(f"  {self._same}")])]
        return [*lines, Line(""), *paragraph("", _METHOD)]

    def html(self) -> str:
        # The list opens on the first pair, so a fall comes first.
        told = [step for each in self._benchmarks for step, _ in each.story]
        told.sort(key=lambda step: step.direction != "fell")
        pairs = {(step.entrant, step.previous): None for step in told if step.previous}
        pairs |= {pair: None for each in self._benchmarks for pair in each.pairs.values()}
        pairs |= {
            (step.entrant, step.previous): None for each in self._benchmarks for step in each.steps if step.previous
        }
        lists = [_differing(*pair) for pair in pairs]
        page = render_page(
            "comparison.html",
            runs=[(label, _facts(summary, run)) for label, summary, run in self._runs],
            unread=self._unread,
            benchmarks=self._benchmarks,
            differences=self._differences or [self._same],
            method=_METHOD,
            pair_name=_pair_name,
            p_text=_p_text,
            case_count=sum(len(each.ranked) for each in lists),
            cases_title="Examples that two runs scored differently",
            cases_none="No example has different rewards in these runs",
            cases_order="Within each pair of runs, those that fell most come first",
        )
        return "".join(with_cases(page, lists, in_run_folder=False))


def _pair_name(entrant: Entrant, other: Entrant) -> str:
    return f"{entrant.label} against {other.label}"


def _differing(entrant: Entrant, other: Entrant) -> CaseList:
    cases = sorted(example for example in examples_of(entrant.name, entrant.run, other.run) if example.change)
    labels = {
        "pair": link_name(_pair_name(entrant, other)),
        "sides": [link_name(other.label), link_name(entrant.label)],
    }
    return CaseList(entrant.run, other.run, cases, labels=labels)


def _facts(summary: Summary, run: Run) -> list[str]:
    facts = [summary.model if wording.asks_model(summary) else "ordinary tests", *wording.provenance(run.plan)]
    for label, text in wording.bill(summary, run, None).items():
        facts.append(f"judge {text}" if label == "judge" else text)
    return facts


def _metric_by_run(entrants: Sequence[Entrant], metric: str, slice_name: str | None = None) -> _MetricByRun:
    rows = [(each, row_of(each.summary.benchmarks[each.name], metric, slice_name)) for each in entrants]
    lows, highs = zip(*(range_of(each.planned, metric) for each in entrants), strict=True)
    said = "" if slice_name else meaning(entrants[-1].planned, metric)
    return _MetricByRun(slice_name or metric, (min(lows), max(highs)), rows, said)


def _standing(place: Place, places: Sequence[Place]) -> dict[str, str]:
    """Its cells by their headings. The last says whether its distance from the highest is more than chance."""
    summary, name, contrast = place.entrant.summary, place.entrant.name, place.contrast
    cost, latency = summary.benchmarks[name].usage.cost, summary.serving.get(name, {}).get("latency_p50")
    reward, interval, _ = replace(row_of(summary.benchmarks[name]), estimate=place.reward).cells()
    finding = "highest" if not place.excluded and any(each.contrast for each in places) else "not ranked"
    if contrast and not place.is_top:
        finding = f"{'worse' if contrast.is_real else 'cannot tell'}, {_p_text(contrast)}"
    return {
        "reward": reward,
        "95% interval": interval,
        "cost": "" if cost is None else wording.money(cost),
        "latency": wording.seconds(latency.value) if latency else "",
        "gap": wording.number(contrast.change.value, signed=True) if contrast and not place.is_top else "",
        "": finding,
    }


def _p_text(contrast: Contrast) -> str:
    return "p < 0.001" if contrast.p_value < 0.001 else f"p = {contrast.p_value:.{3 if contrast.p_value < 0.1 else 2}f}"


def _label(entrant: Entrant) -> str:
    return f"  {one_line(entrant.label, wording.SENTENCE_LIMIT)}"


def _standings_lines(compared: _Compared) -> Iterator[Line]:
    headings, *cells = compared.table
    rows = [[_label(place.entrant), *row] for place, row in zip(compared.places, cells, strict=True)]
    if compared.conclusion:
        yield from paragraph("", f"{compared.name}: {compared.conclusion}", hanging=2)
    yield from map(Line, table([[one_line(compared.name, WIDTH), *headings], *rows]))
    for place in compared.places:
        if place.excluded:
            yield from paragraph("  ", f"{place.entrant.label} is not ranked: {place.excluded}.")
    if len(compared.places) <= _MOST_RUNS_WITH_METRICS:
        for measure in compared.metrics:
            name = one_line(measure.name, 40).ljust(max(len(one_line(each.name, 40)) for each in compared.metrics))
            yield from listing(f"  {name}  ", [f"{entrant.label} {row.cells()[0]}" for entrant, row in measure.rows])
    for note in compared.notes:
        yield from paragraph("  note: ", note)


def _history_lines(compared: _Compared) -> Iterator[Line]:
    if not compared.steps:
        return
    low, high = (f"{end:g}" for end in compared.span)
    axis = f" {low}{high.rjust(_CHART_WIDTH - len(low))} "
    rows = [[one_line(f"{compared.name} over time", WIDTH), "", "reward", axis, ""]]
    for step in compared.steps:
        cells = [wording.moment(step.entrant.run.plan.started)[:16], wording.number(step.reward.value)]
        mark = step.direction or ("unpaired" if not step.previous and step is not compared.steps[0] else "")
        rows.append([_label(step.entrant), *cells, _chart(step.reward, compared.span), mark])
    for text in [" ".join(sentences) for _, sentences in compared.story] or [compared.no_change]:
        yield from paragraph("", f"{compared.name}: {text}", hanging=2)
    yield from map(Line, [*table(rows), f"  {_CHART_KEY}", ""])


def _chart(estimate: Estimate, bounds: tuple[float, float]) -> str:
    """An estimate and its interval in ASCII, which every terminal and log can show."""
    cells = [" "] * _CHART_WIDTH
    points = (estimate.low, estimate.value, estimate.high)
    low, value, high = (round(share_of(point, bounds) * (_CHART_WIDTH - 1)) for point in points)
    cells[low : high + 1] = "-" * (high + 1 - low)
    cells[value] = "o"
    return f"|{''.join(cells)}|"
