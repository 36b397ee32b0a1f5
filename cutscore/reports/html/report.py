"""`report.html`: the verdict, the scores behind it and the cases behind those, in one file."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cutscore.reports import findings, wording
from cutscore.reports.attention import gates_of, groups_of
from cutscore.reports.causes import causes_of, error_text, tally
from cutscore.reports.culprits import culprits
from cutscore.reports.examples import Example
from cutscore.reports.html.case_data import CaseList, with_cases
from cutscore.reports.html.confusion import Confusion, confusion_of
from cutscore.reports.html.page import render_page
from cutscore.reports.rows import ScoreRow, TagRows, meaning, metric_rows, row_of, slice_rows, variant_table
from cutscore.runs.records import RATES
from cutscore.runs.run import PICTURES_FOLDER, Run
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.metric_kinds import AGREEMENT, range_of
from cutscore.verdict.summary import BenchmarkSummary, Summary

_MOST_CAUSES = 20
_MOST_SLICES = 1000
_MOST_SLICES_OF_A_TAG = 40
_OUTCOME_OF = {
    "unparsed_rate": "no-answer",
    "truncated_rate": "truncated",
    "error_rate": "error",
    "changed_rate": "changed",
}


@dataclass(frozen=True, slots=True)
class _Section:
    name: str
    summary: BenchmarkSummary
    reward: ScoreRow
    variants: Sequence[Sequence[str]]
    slices: Sequence[TagRows]
    metrics: Sequence[ScoreRow]
    ranges: Mapping[str, tuple[float, float]]
    docs: Mapping[str, str]
    confusion: Confusion | None
    filters: Mapping[str, Mapping[str, str]]
    """For each metric, what picks out the cases behind it."""

    @property
    def shared_range(self) -> tuple[float, float] | None:
        """The range of all of `metrics` that have one, if they can share an axis."""
        ranges = {self.ranges[row.metric] for row in self.metrics} - {(0, math.inf)}
        return ranges.pop() if len(ranges) == 1 else None


def render_html(summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[Example]) -> Iterator[str]:
    """The page, in pieces, since joining them would hold several copies of a large page."""
    tags = sum(len({name.partition("=")[0] for name in each.slices}) for each in summary.benchmarks.values())
    most_slices = min(max(_MOST_SLICES // max(tags, 1), 2), _MOST_SLICES_OF_A_TAG)
    causes = causes_of(run)
    page = render_page(
        "report.html",
        links_pictures=(run.path / PICTURES_FOLDER).is_dir(),
        summary=summary,
        run=run,
        baseline=baseline,
        groups=groups_of(summary, run, ranked),
        outcomes=Counter(outcome for example in ranked for outcome in example.outcomes),
        fates=list(findings.fates(summary, ranked)),
        unit=wording.unit(summary.rollouts),
        verdict=wording.verdict(summary),
        sections=[_section(name, benchmark, run, most_slices) for name, benchmark in summary.benchmarks.items()],
        causes=[(cause, wording.clipped(error_text(cause.results[0]), 4000)) for cause in causes[:_MOST_CAUSES]],
        other_causes=tally(causes[_MOST_CAUSES:]),
        gates=gates_of(summary),
        culprits=culprits,
        parse_gate=parse_gate,
        facts=_facts(summary, run, baseline),
        provenance=[run.path.resolve().name, *wording.provenance(run.plan)],
        case_count=len(ranked),
        cases_title="Examples",
        cases_order="Those that fell most come first, then the lowest" if baseline else "The lowest come first",
    )
    return with_cases(page, [CaseList(run, baseline, ranked, summary.disagreements)], in_run_folder=True)


def _facts(summary: Summary, run: Run, baseline: Run | None) -> Iterator[tuple[str, str]]:
    if wording.asks_model(summary):
        yield "Model", summary.model
        yield "Sampling", ", ".join(wording.settings(summary.sampling)) or "the model's defaults"
    yield "Rollouts", f"{summary.rollouts} for each example"
    for label, text in wording.bill(summary, run, baseline).items():
        yield label.title(), text
    for name, benchmark in summary.benchmarks.items():
        if not run.plan.benchmarks[name].is_ordinary_test:
            yield f"{name} arguments", ", ".join(wording.settings(benchmark.args)) or "none"
            yield f"{name} scoring rules", benchmark.signature


def _section(name: str, benchmark: BenchmarkSummary, run: Run, most_slices: int) -> _Section:
    planned = run.plan.benchmarks[name]
    rates = [row_of(benchmark, rate) for rate in RATES]
    return _Section(
        name=name,
        summary=benchmark,
        reward=row_of(benchmark),
        variants=variant_table(benchmark),
        slices=slice_rows(benchmark, most_slices),
        metrics=metric_rows(benchmark)
        + [row for row in rates if any(each and each.value for each in (row.estimate, row.baseline))],
        ranges={metric: range_of(planned, metric) for metric in ("reward", *benchmark.metrics)},
        docs={metric: meaning(planned, metric) for metric in ("reward", *benchmark.metrics)},
        confusion=confusion_of(run, name),
        filters={metric: {"outcome": outcome} for metric, outcome in _OUTCOME_OF.items()}
        | {criterion + AGREEMENT: {"outcome": "disagree"} for criterion in planned.criteria}
        | {metric: {"metric": metric, "below": f"{each.range[1]:g}"} for metric, each in planned.metrics.items()},
    )
