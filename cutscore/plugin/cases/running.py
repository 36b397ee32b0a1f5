"""Runs cases in the process that collected them, and puts each one's result on its last test report."""

from collections.abc import Callable, Generator
from contextlib import suppress

import pytest

from cutscore.core.escaping import printable
from cutscore.core.redaction import note_environment, redacted
from cutscore.fetching.fetcher import ReplyBatch
from cutscore.fixtures.cases import RUNNING_CASE
from cutscore.plugin.cases.case_run import CaseRun, Replies
from cutscore.plugin.cases.junit import junit_properties
from cutscore.plugin.cases.parameters import Case, parameter_of
from cutscore.plugin.cases.thumbnails import Thumbnails
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.runs.records import Result, result_line

REPORT_ATTRIBUTE = "cutscore_case"
"""The case's position, any line of `results.jsonl`, and the thumbnails that this process has not sent before."""


class CaseRunner:
    """The plugin that follows each case's test. `fetch` waits for the reply of the case at a position."""

    def __init__(self, fetch: Callable[[int], ReplyBatch], settings: CaseSettings) -> None:
        self._fetch, self._settings = fetch, settings
        self._replies = Replies(self._fetch_untimed)
        self._timer: tuple[pytest.Item, object] | None = None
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
        if self._running and not self._running[1].graded:
            pytest.fail("the test graded nothing: call eval_grade(eval_example, eval_response)", pytrace=False)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self._running:
            return report
        note_environment()  # a fixture may have set a key, and will take it away again
        case, run = self._running
        if report.failed:
            run.note_failure(printable(call.excinfo.exconly(tryshort=True) if call.excinfo else report.longreprtext))
            # A test's own message may quote the model, whose text can drive a terminal or crash a worker.
            if (safe := printable(text := report.longreprtext)) != text:
                report.longrepr = safe
        report.sections = [(title, printable(content)) for title, content in report.sections]
        if call.when == "teardown":
            self._running = None
            del item.stash[RUNNING_CASE]
            setattr(report, REPORT_ATTRIBUTE, (case.position, None, {}))
            if result := run.result():
                report.user_properties.extend(junit_properties(result))
                setattr(report, REPORT_ATTRIBUTE, (case.position, *self._finished(case, run, result)))
                if result.error is None and not result.failed:  # a plugin may run a failed test again
                    case.example = None
        return report

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: object) -> None:
        self._timer = item, settings

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_cancel_timer(self) -> None:
        self._timer = None

    def _fetch_untimed(self, position: int) -> ReplyBatch:
        """pytest-timeout's limit is for the test. The wait for a response has its own, `--eval-timeout`."""
        if not self._timer:
            return self._fetch(position)
        item, settings = self._timer
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        try:
            return self._fetch(position)
        finally:
            item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)

    def _finished(self, case: Case, run: CaseRun, result: Result) -> tuple[str, dict[str, str]]:
        names: list[str] = []
        thumbnails: dict[str, str] = {}
        with suppress(Exception):  # a picture that cannot be had must not cost the case its score
            names, thumbnails = self._thumbnails.of(result, case.loaded.benchmark.report_pictures(run.example))
        return redacted(result_line(result, run.transcript(names)).decode()), thumbnails
