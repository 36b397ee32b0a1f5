"""`report.html`: the verdict, the scores behind it and the cases behind those, in one file."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from cutscore.reports import findings, wording
from cutscore.reports.attention import gates_of, groups_of
from cutscore.reports.causes import causes_of, error_text, other_causes
from cutscore.reports.culprits import culprits
from cutscore.reports.examples import Example
from cutscore.reports.html.case_data import CaseList, with_cases
from cutscore.reports.html.confusion import confusion_of
from cutscore.reports.html.page import render_page
from cutscore.reports.rows import ScoreRow
from cutscore.runs.records import PlannedBenchmark
from cutscore.runs.run import PICTURES_FOLDER, Run
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.metric_kinds import AGREEMENT, range_of
from cutscore.verdict.summary import Summary

_MOST_CAUSES = 20
_MOST_SLICES = 1000
_MOST_SLICES_OF_A_TAG = 40
_OUTCOME_OF = {
    "unparsed_rate": "no-answer",
    "truncated_rate": "truncated",
    "error_rate": "error",
    "changed_rate": "changed",
}


def render_html(summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[Example]) -> Iterator[str]:
    """The page, in pieces, since joining them would hold several copies of a large page."""
    tags = sum(len({name.partition("=")[0] for name in each.slices}) for each in summary.benchmarks.values())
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
        most_slices=min(max(_MOST_SLICES // max(tags, 1), 2), _MOST_SLICES_OF_A_TAG),
        causes=[(cause, wording.clipped(error_text(cause.results[0]), 4000)) for cause in causes[:_MOST_CAUSES]],
        other_causes=other_causes(causes[_MOST_CAUSES:]),
        gates=gates_of(summary),
        facts=_facts(summary, run, baseline),
        provenance=[run.path.resolve().name, *wording.provenance(run.plan)],
        case_count=len(ranked),
        cases_title="Examples",
        cases_order="Those that fell most come first, then the lowest" if baseline else "The lowest come first",
        culprits=culprits,
        parse_gate=parse_gate,
        confusion_of=confusion_of,
        range_of=range_of,
        shared_range=_shared_range,
        filter_for=_filter_for,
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


def _shared_range(planned: PlannedBenchmark, rows: Sequence[ScoreRow]) -> tuple[float, float] | None:
    """The range of all the rows that have one, if they can share an axis."""
    ranges = {range_of(planned, row.metric) for row in rows} - {(0, math.inf)}
    return ranges.pop() if len(ranges) == 1 else None


def _filter_for(planned: PlannedBenchmark, metric: str) -> dict[str, str | None]:
    """The filter that lists the examples behind a metric."""
    if metric in planned.metrics:
        return {"metric": metric, "below": f"{planned.metrics[metric].range[1]:g}"}
    is_agreement = metric in [criterion + AGREEMENT for criterion in planned.criteria]
    return {"outcome": "disagree" if is_agreement else _OUTCOME_OF.get(metric)}
