"""Runs cases in the process that collected them, and hands each over on its last test report."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace

import pytest

from cutscore.core.escaping import printable
from cutscore.core.redaction import note_environment
from cutscore.fixtures.cases import RUNNING_CASE
from cutscore.plugin.cases.case_run import CaseRun, Replies, make_printable
from cutscore.plugin.cases.junit import junit_properties
from cutscore.plugin.cases.parameters import Case, parameter_of
from cutscore.plugin.cases.thumbnails import Thumbnails
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.messages import REPORT_ATTRIBUTE, AskController, CaseEnd


class CaseRunner:
    """The plugin that follows each test of a benchmark."""

    def __init__(self, ask: AskController, settings: CaseSettings) -> None:
        self._replies, self._settings = Replies(ask), settings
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
            setattr(report, REPORT_ATTRIBUTE, self._end_of(case, run, report))
        return report

    def _end_of(self, case: Case, run: CaseRun, report: pytest.TestReport) -> CaseEnd:
        if not (finished := run.finished()):
            return CaseEnd(position=case.position)
        score = None if finished.scorer_error else finished.score
        thumbnails: dict[str, str] = {}
        with suppress(Exception):  # a picture that cannot be had must not cost the case its score
            pictures = case.loaded.benchmark.report_pictures(run.example)
            names, thumbnails = self._thumbnails.of(case.key.benchmark, score.reward if score else None, pictures)
            finished = replace(finished, pictures=names) if names else finished
        if score:
            report.user_properties += junit_properties(score.reward, score.reason)
            if not finished.failure:  # a plugin may run a failed test again
                case.example = None
        return CaseEnd(position=case.position, case=finished, thumbnails=thumbnails)
