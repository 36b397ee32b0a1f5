"""Writes a verdict's three files, and reads the verdict back."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_type_hints

from cutscore.core.errors import InputError
from cutscore.reports.examples import Example
from cutscore.reports.html.report import render_html
from cutscore.reports.markdown import render_markdown
from cutscore.reports.wording import baseline_folder
from cutscore.runs import older_releases
from cutscore.runs.codec import decode, fields_of
from cutscore.runs.recording import write_json, write_whole
from cutscore.runs.run import HTML_FILE, MARKDOWN_FILE, SUMMARY_FILE, UNFINISHED, Run
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import Spent, Summary
from cutscore.verdict.verdict import verdict_of

_AS_RECORDED = (
    "passed",
    "problems",
    "warnings",
    "baseline",
    "usage",
    "uncounted",
    "tolerated",
    "gates",
    "needs_new_baseline",
    "accept_options",
    "not_applied",
    "why_not_applied",
)


def write_reports(folder: Path, summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[Example]) -> None:
    write_whole(folder / HTML_FILE, map(str.encode, render_html(summary, run, baseline, ranked)))
    write_whole(folder / MARKDOWN_FILE, [render_markdown(summary, run, baseline, ranked).encode()])
    # JSON has no NaN, so a value that is not finite becomes null.
    content = json.loads(json.dumps(summary, default=fields_of), parse_constant=lambda _: None)
    if baseline and content["baseline"]:
        content["baseline"]["folder"] = baseline_folder(baseline)
    content["mixed"] = older_releases.MIXED in summary.warnings
    # The summary goes last, so that no folder says that it passed before it is whole.
    write_json(folder / SUMMARY_FILE, content, indent=2)


def recorded_summary(run: Run, baseline: Run | None) -> Summary:
    """The verdict as the run gave it. Its figures are worked out again, from its results."""
    summary, file = verdict_of(run, Policy(baseline=baseline)), run.path / SUMMARY_FILE
    if UNFINISHED in run.faults or not file.exists():
        return summary
    try:
        saved = older_releases.current_summary(json.loads(file.read_bytes()), fields_of(summary.uncounted))
        usages = {name: saved["benchmarks"][name]["usage"] for name in summary.benchmarks}
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
    kinds = get_type_hints(Summary)
    recorded = {name: decode(kinds[name], saved.get(name), f"{file}: {name}") for name in _AS_RECORDED}
    # The price may have come with `report`, and be kept nowhere else.
    benchmarks = {
        name: replace(each, usage=decode(Spent, usages[name], f"{file}: usage"))
        for name, each in summary.benchmarks.items()
    }
    return replace(summary, benchmarks=benchmarks, **recorded)
