"""Writes a verdict's three files."""

import json
from pathlib import Path

from cutscore.reports.html import render_html
from cutscore.reports.markdown import render_markdown
from cutscore.runs.codec import fields_of
from cutscore.runs.recording import write_json, write_whole
from cutscore.runs.run import HTML_FILE, MARKDOWN_FILE, SUMMARY_FILE, Run
from cutscore.verdict.summary import Summary


def write_summary(folder: Path, summary: Summary) -> None:
    # JSON has no NaN, so a value that is not finite becomes null.
    content = json.loads(json.dumps(summary, default=fields_of), parse_constant=lambda _: None)
    write_json(folder / SUMMARY_FILE, content, indent=2)


def write_reports(folder: Path, summary: Summary, run: Run, baseline: Run | None) -> None:
    """The summary goes last, so that a folder never says that it passed before it is whole."""
    write_whole(folder / HTML_FILE, [render_html(summary, run, baseline).encode()])
    write_whole(folder / MARKDOWN_FILE, [render_markdown(summary, run, baseline).encode()])
    write_summary(folder, summary)
