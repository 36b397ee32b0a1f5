"""Runs cases in the process that collected them, and puts each one's result on its last test report."""

from collections.abc import Callable, Generator
from contextlib import suppress

import pytest

from cutscore.core.escaping import printable
from cutscore.fetching.fetcher import Delivery
from cutscore.fixtures.cases import RUNNING_CASE
from cutscore.plugin.cases.attempt import Attempt, Replies
from cutscore.plugin.cases.junit import junit_properties
from cutscore.plugin.cases.parameters import Case, parameter_of
from cutscore.plugin.cases.thumbnails import Thumbnails
from cutscore.plugin.config.recipe import Recipe
from cutscore.runs.records import Result, result_line

REPORT_ATTRIBUTE = "cutscore_case"
"""The case's position, any line of `results.jsonl`, and the thumbnails that this process has not sent before."""


class CaseRunner:
    def __init__(self, fetch: Callable[[int], Delivery], recipe: Recipe) -> None:
        self._replies, self._recipe = Replies(fetch), recipe
        self._running: tuple[Case, Attempt] | None = None
        self._thumbnails = Thumbnails()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if isinstance(case := parameter_of(item), Case):
            item.stash[RUNNING_CASE] = attempt = Attempt(item, case, self._replies, self._recipe)
            self._running = case, attempt

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None]:
        yield
        if self._running and not self._running[1].graded:
            pytest.fail("the test graded nothing: call eval_grade(eval_example, eval_response)", pytrace=False)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self._running:
            return report
        case, attempt = self._running
        if report.failed:
            attempt.note_failure(
                printable(call.excinfo.exconly(tryshort=True) if call.excinfo else report.longreprtext)
            )
            # A test's own message may quote the model, whose text can drive a terminal or crash a worker.
            if (safe := printable(text := report.longreprtext)) != text:
                report.longrepr = safe
        report.sections = [(title, printable(content)) for title, content in report.sections]
        if call.when == "teardown":
            self._running = None
            del item.stash[RUNNING_CASE]
            setattr(report, REPORT_ATTRIBUTE, (case.position, None, {}))
            if result := attempt.result():
                report.user_properties.extend(junit_properties(result))
                setattr(report, REPORT_ATTRIBUTE, (case.position, *self._finished(case, attempt, result)))
                if result.error is None and not result.failed:  # a plugin may run a failed test again
                    case.example = None
        return report

    def _finished(self, case: Case, attempt: Attempt, result: Result) -> tuple[str, dict[str, str]]:
        names: list[str] = []
        thumbnails: dict[str, str] = {}
        with suppress(Exception):  # a picture that cannot be had must not cost the case its score
            names, thumbnails = self._thumbnails.of(result, case.loaded.benchmark.report_pictures(attempt.example))
        return result_line(result, attempt.transcript(names)).decode(), thumbnails
