"""Runs cases in the process that collected them, and puts each one's result on its last test report."""

from collections.abc import Generator
from contextlib import suppress
from functools import partial

import pytest

from cutscore.core.escaping import printable
from cutscore.core.redaction import note_environment, redacted
from cutscore.fixtures.cases import RUNNING_CASE
from cutscore.plugin.cases.case_run import CaseRun, Replies, make_printable
from cutscore.plugin.cases.junit import junit_properties
from cutscore.plugin.cases.parameters import AskController, Case, parameter_of
from cutscore.plugin.cases.thumbnails import Thumbnails
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.runs.records import Result, result_line

REPORT_ATTRIBUTE = "cutscore_case"
"""The case's position, any line of `results.jsonl`, and the thumbnails that this process has not sent before."""


class CaseRunner:
    """The plugin that follows each test of a benchmark."""

    def __init__(self, ask: AskController, settings: CaseSettings) -> None:
        self._replies, self._settings = Replies(partial(ask, "reply")), settings
        self._running: tuple[Case, CaseRun] | None = None
        self._thumbnails = Thumbnails()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if isinstance(case := parameter_of(item), Case):
            item.stash[RUNNING_CASE] = run = CaseRun(item, case, self._replies, self._settings)
            self._running = case, run

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None]:
        yield
        if not self._running:
            return
        if not (grade := self._running[1].graded):
            pytest.fail("the test graded nothing: call eval_grade(eval_example, eval_response)", pytrace=False)
        if not grade.passed:  # --eval-case-min holds even where the test asserts nothing
            pytest.fail(grade.explain(), pytrace=False)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self._running:
            return report
        if call.when == "call" or report.failed:
            note_environment()  # a fixture may have set a key, and will take it away again
        case, run = self._running
        if report.failed:
            run.note_failure(printable(call.excinfo.exconly(tryshort=True) if call.excinfo else report.longreprtext))
        make_printable(report)
        if call.when == "teardown":
            self._running = None
            del item.stash[RUNNING_CASE]
            setattr(report, REPORT_ATTRIBUTE, (case.position, None, {}))
            if result := run.result():
                report.user_properties.extend(
                    junit_properties(result.reward, run.graded.score.reason if run.graded else None)
                )
                setattr(report, REPORT_ATTRIBUTE, (case.position, *self._finished(case, run, result)))
                if result.error is None and not result.failed:  # a plugin may run a failed test again
                    case.example = None
        return report

    def _finished(self, case: Case, run: CaseRun, result: Result) -> tuple[str, dict[str, str]]:
        names: list[str] = []
        thumbnails: dict[str, str] = {}
        with suppress(Exception):  # a picture that cannot be had must not cost the case its score
            names, thumbnails = self._thumbnails.of(result, case.loaded.benchmark.report_pictures(run.example))
        return redacted(result_line(result, run.transcript(names)).decode()), thumbnails
