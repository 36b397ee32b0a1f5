"""Hands a verdict to pytest, as test reports and a section of the terminal summary.

As reports, gates reach the exit code, junit and every other plugin by pytest's own route.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import pytest

from cutscore.core.escaping import printable
from cutscore.plugin.controller.exit_code import ACCEPTABLE
from cutscore.plugin.private import remembered_failures
from cutscore.reports.examples import Example, ranked_examples
from cutscore.reports.files import write_reports
from cutscore.reports.findings import example_stories
from cutscore.reports.terminal.case import example_lines
from cutscore.reports.terminal.summary import terminal_lines
from cutscore.runs.run import HTML_FILE, MARKDOWN_FILE, Run
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import Summary
from cutscore.verdict.verdict import verdict_of

Outcome = Literal["passed", "failed", "skipped", "xfailed"]

_MARKUP = {
    "plain": {},
    "heading": {"bold": True},
    "good": {"green": True},
    "bad": {"red": True},
    "warning": {"yellow": True},
}


class Reported(NamedTuple):
    """A verdict whose reports were written to `folder`, with all that the terminal needs to show it."""

    summary: Summary
    run: Run
    baseline: Run | None
    folder: Path
    ranked: Sequence[Example]


def judge_and_report(run: Run, policy: Policy, folder: Path) -> Reported:
    """Write the verdict's reports, also to GitHub's summary of the job. One that could not be saved is a failure."""
    summary = verdict_of(run, policy)
    ranked = ranked_examples(summary, run, policy.baseline)
    try:
        write_reports(folder, summary, run, policy.baseline, ranked)
        if summary.passed is not None and (step_summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            with Path(step_summary).open("ab") as file:
                file.write((folder / MARKDOWN_FILE).read_bytes() + b"\n")
    except OSError as error:
        problem = f"cannot write the reports to {error.filename or folder}: {error.strerror}"
        summary = replace(summary, passed=False, problems=[*summary.problems, problem])
    return Reported(summary, run, policy.baseline, folder, ranked)


def announce(session: pytest.Session, summary: Summary, *, fatal: bool = False) -> None:
    """Report each gate as a test, and the run's problems as one more."""
    session.config.stash[ACCEPTABLE] = summary.passed is not False and not summary.problems
    # Failed cases already speak for most problems. This is for the rest, so that the exit code never says less.
    unspoken = bool(summary.problems) and (fatal or not session.testsfailed)
    session.testscollected += unspoken + len(summary.gates)
    if unspoken:
        _emit_own(session, "cutscore::run", "\n".join(summary.problems))
    for gate in summary.gates:
        properties = [("value", gate.value), ("reason", printable(gate.reason))]
        failure = None if gate.passed else "\n".join([f"{gate.gate}: {gate.reason}", *example_stories(gate)])
        _emit_own(session, f"cutscore::gate[{printable(gate.gate)}]", failure, properties)


def emit_test(
    session: pytest.Session,
    nodeid: str,
    outcome: Outcome,
    message: str | None,
    *,
    when: Literal["setup", "call"] = "call",
    properties: Sequence[tuple[str, object]] = (),
) -> None:
    """Report a test that pytest never ran, with that outcome in the phase `when`."""
    path, _, name = nodeid.partition("::")
    location = (path, None, name)
    hook = session.config.hook
    detail = (path, 0, f"Skipped: {message}") if outcome == "skipped" else message and printable(message)
    hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
    phase: Literal["setup", "call", "teardown"]
    for phase in ("setup", "teardown") if when == "setup" else ("setup", "call", "teardown"):
        decides = phase == when
        report = pytest.TestReport(
            nodeid,
            location,
            {"cutscore": 1},
            "passed" if not decides else "skipped" if outcome == "xfailed" else outcome,
            detail if decides else None,
            phase,
            user_properties=properties,
        )
        if decides and outcome == "xfailed":
            report.wasxfail = printable(message or "")
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)


def show(terminal: "pytest.TerminalReporter", reported: Reported) -> None:
    """Print the verdict, and where its reports are."""
    config, (summary, run, baseline, folder, ranked) = terminal.config, reported
    terminal.section("cutscore")
    verbose, own = config.get_verbosity() > 0, folder == run.path
    for line in terminal_lines(summary, run, baseline, ranked, shown_path(config, run.path), verbose=verbose, own=own):
        terminal.write_line(line.text, **_MARKUP[line.tone])
    if (folder / HTML_FILE).exists():
        terminal.write_line(f"report: {shown_path(config, folder / HTML_FILE)}")
    else:
        terminal.write_line(f"run folder: {shown_path(config, run.path)}")


def show_cases(terminal: "pytest.TerminalReporter", run: Run) -> None:
    terminal.section("cases")
    for name, benchmark in run.plan.benchmarks.items():
        for example in benchmark.examples:
            for line in example_lines(run, None, name, example.id):
                terminal.write_line(line.text, **_MARKUP[line.tone])


def shown_path(config: pytest.Config, path: Path) -> str:
    start = config.invocation_params.dir
    return printable(str(path.relative_to(start) if path.is_relative_to(start) else path))


def _emit_own(
    session: pytest.Session, nodeid: str, failure: str | None, properties: Sequence[tuple[str, object]] = ()
) -> None:
    # `--lf` must not remember a failure that it could never collect.
    last_failed = remembered_failures(session.config)
    remembered = set(last_failed)
    emit_test(session, nodeid, "failed" if failure else "passed", failure, properties=properties)
    for key in set(last_failed) - remembered:
        del last_failed[key]
