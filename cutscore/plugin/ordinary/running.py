"""Follows each item of an ordinary test, and hands its case over on its last test report."""

import inspect
import warnings
from collections.abc import Callable, Generator
from contextlib import nullcontext
from dataclasses import replace
from functools import wraps
from typing import Any

import pytest

from cutscore.core.escaping import printable
from cutscore.core.grading import TOLERANCE
from cutscore.core.types import Score
from cutscore.fetching.fetcher import SESSION_ENDED
from cutscore.fixtures.cases import RECORD
from cutscore.plugin.cases.case_run import make_printable, tolerated_message
from cutscore.plugin.cases.junit import junit_properties
from cutscore.plugin.cases.parameters import STASHED_CASE, Case
from cutscore.plugin.cases.timeouts import UntimedWaits
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.messages import REPORT_ATTRIBUTE, CaseEnd, Question, skip_if_told
from cutscore.plugin.ordinary.body_run import BodyRun
from cutscore.plugin.ordinary.concurrent import BodyHost, error_if_value
from cutscore.plugin.ordinary.recording import Recorder
from cutscore.plugin.ordinary.watching import CallWatcher
from cutscore.plugin.private import call_off_rerun, run_again
from cutscore.runs.records import BodyOutcome
from cutscore.runs.results import FinishedCase, assert_fails_test, prompt_text

_LOST_CHECK = (
    "Test functions should return None|Expected None, but|It is deprecated to return a value"
    "|Exception in thread(?s:.*)\nAssertionError"
)
"""pytest and unittest only warn of `return answer == expected`, and of a thread's failed assert. Both would pass."""


_RUN = pytest.StashKey[BodyRun | None]()
"""None once the test has ended without failing."""


class OrdinaryRunner:
    """The plugin that turns how a body ends into a reward. A failed assert that a gate covers becomes xfailed."""

    def __init__(self, config: pytest.Config, waits: UntimedWaits, settings: CaseSettings) -> None:
        self._waits, self._ask, self._settings = waits, waits.ask, settings
        self.watcher = CallWatcher(config, keeps_text=not settings.hide_calls)
        self.host = BodyHost(config, settings.body_timeout, self.watcher)
        self._hosting: Case | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not (case := _case_of(item)):
            return
        first = item.stash.get(_RUN, None)
        if first and first.is_recheck:
            return
        if first and not first.is_error:
            cause = f"cutscore keeps the first try, as a rerun would improve the score: {first.shown_failure}"
            pytest.fail(cause, pytrace=False)
        if not first and _RUN in item.stash:
            pytest.skip("cutscore keeps the first try")
        item.stash[_RUN] = run = BodyRun(case, Recorder(item, case))
        item.stash[RECORD] = run.recorder.record
        answer = self._ask(Question.REPLY, case.position)
        run.is_needed = answer.skip is None
        skip_if_told(item, answer)
        run.is_covered, run.is_watched = answer.is_covered, answer.rechecks
        if answer.replies:
            run.given, run.is_reused = answer.replies[0], True
            # The judge may yet be asked, and the test's fixtures may say where.
            if not (case.has_criteria and self._settings.address_variables.get("judge")):
                _skip_if_reused(run)

    @pytest.hookimpl(trylast=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_ended(self, item: pytest.Item) -> None:
        if run := item.stash.get(_RUN, None):
            _skip_if_reused(run)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not ((run := item.stash.get(_RUN, None)) and isinstance(item, pytest.Function)):
            return (yield)
        if inspect.iscoroutinefunction(item.obj):
            item.obj = _refusing_a_value(item.obj)
        run.is_in_body = True
        watching = nullcontext() if run.case.concurrent_test else self.watcher.watching(run.recorder)
        try:
            with watching, warnings.catch_warnings():
                warnings.filterwarnings("error", _LOST_CHECK)
                return (yield)
        finally:
            run.is_in_body = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """Where the body runs ahead under `concurrent=True`, or ran in an earlier attempt, end as it did."""
        if not ((run := pyfuncitem.stash.get(_RUN, None)) and (run.case.concurrent_test or run.given)):
            return None
        if not run.given:
            self._hosting, self.host.fixture_values = run.case, dict(pyfuncitem.funcargs)
            position = run.case.position
            answer = self.host.start(position).result() if run.is_recheck else self._ask(Question.BODY, position)
            run.is_needed = answer != SESSION_ENDED
            run.given = skip_if_told(pyfuncitem, answer).replies[0]
        reply = run.given
        assert reply.outcome
        if reply.error or reply.outcome.failed_assert:
            pytest.fail(printable(reply.error or reply.outcome.reason or ""), pytrace=False)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Before a concurrent test's fixtures may go, the bodies that use them must end."""
        if (run := item.stash.get(_RUN, None)) and run.is_recheck:
            return
        following = nextitem and _case_of(nextitem)
        if self._hosting and not (following and following.function is self._hosting.function):
            position, self._hosting = self._hosting.position, None
            self._ask(Question.LEAVE, position)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (run := item.stash.get(_RUN, None)) is None:
            return report
        if run.is_recheck:
            if call.when == "call" or not report.passed:
                run.note(call, report)
            report.outcome = "passed" if report.passed else "skipped"  # a subtest's is logged
            report.longrepr = None if report.passed else (str(item.path), 0, "a recheck")
            return report
        if not run.has_ended and (call.when == "call" or not report.passed):
            run.note(call, report)
            self._restate(item, run, report)
            if call.when == "call" and run.is_watched and not run.is_in_body and run.is_failed_try():
                self._recheck(item, run, report)
            if not run.shown_failure:
                call_off_rerun(item)
        make_printable(report)
        if call.when == "teardown":
            run.has_ended = True
            end = self._end_of(item, run, report)
            setattr(report, REPORT_ATTRIBUTE, end)
            run.is_error = bool(end.case and not (end.case.score or end.case.scorer_error))
            if not (run.shown_failure or run.is_error):  # else a rerun repeats the failure, or may mend the error
                item.stash[_RUN] = None
                del item.stash[RECORD]
        return report

    def _recheck(self, item: pytest.Item, run: BodyRun, report: pytest.TestReport) -> None:
        """Try the example again while it fails and the controller wants more. If it is broken, fail the report."""
        assert isinstance(item, pytest.Function)
        while (answer := self._ask(Question.RECHECK, run.case.position)).rechecks:
            again = self._try_again(item, run)
            reply = again.reply()
            run.rechecks.append(replace(reply, error="the recheck skipped") if again.is_skipped else reply)
            if not again.is_failed_try():
                return
        if answer.broken:
            run.shown_failure = f"broken: it {answer.broken}"
            report.outcome, report.longrepr = "failed", report.longrepr or run.shown_failure
            report.sections.append(("cutscore", run.shown_failure))
            vars(report).pop("wasxfail", None)

    def _try_again(self, item: pytest.Function, run: BodyRun) -> BodyRun:
        item.stash[_RUN] = again = BodyRun(run.case, Recorder(item, run.case), is_recheck=True)
        item.stash[RECORD] = again.recorder.record
        try:
            self._waits.restart_clock(item)
            run_again(item, may_call=lambda: not again.recorder.error)
        finally:
            item.stash[_RUN] = run
        return again

    def _restate(self, item: pytest.Item, run: BodyRun, report: pytest.TestReport) -> None:
        """Give the phase's report the outcome that the run's rules call for."""
        minimum, recorder = self._settings.case_min, run.recorder
        if run.is_skipped or (report.passed and minimum is None and not (recorder.mistake or recorder.failed_assert)):
            return
        reply = run.reply()
        assert reply.outcome
        outcome = reply.outcome
        if outcome.is_mistake:  # every other case would repeat it
            item.session.shouldfail = item.session.shouldfail or printable(str(reply.error))
            report.outcome, report.longrepr = "failed", printable(str(reply.error))
        elif reply.error:
            if report.failed and self._ask(Question.TOLERANCE, run.case.position).tolerated:
                report.outcome, report.longrepr = "skipped", (str(item.path), 0, tolerated_message(reply.error))
        elif shortfall := self._shortfall(outcome):
            if not report.failed:
                report.outcome, report.longrepr = "failed", shortfall
        elif (
            outcome.failed_assert
            and report.when == "call"
            and not assert_fails_test(outcome, is_covered=run.is_covered)
        ):
            report.outcome, report.wasxfail = "skipped", printable(outcome.reason or "")
        if report.failed:
            run.shown_failure = run.shown_failure or printable(reply.error or outcome.reason or report.longreprtext)

    def _shortfall(self, outcome: BodyOutcome) -> str | None:
        """Says that the reward is below `--eval-case-min`, if it is."""
        minimum = self._settings.case_min
        if minimum is None or outcome.reward is None or outcome.reward >= minimum - TOLERANCE:
            return None
        return f"reward {outcome.reward:g} is below the minimum {minimum:g}"

    def _end_of(self, item: pytest.Item, run: BodyRun, report: pytest.TestReport) -> CaseEnd:
        if run.is_skipped and not run.given:
            self.watcher.disown(run.recorder)
            return CaseEnd(
                position=run.case.position, does_not_apply=run.is_needed, unowned_calls=self.watcher.take_unowned()
            )
        if run.is_reused and run.recorder.error:  # the fixture that failed may be the one that says where the judge is
            return CaseEnd(position=run.case.position)
        reply = run.reply("".join(content for _, content in report.sections))
        outcome, response, score = reply.outcome, reply.response, None
        assert outcome
        if response and outcome.reward is not None:
            answer = response.text if outcome.has_response else "failed" if outcome.failed_assert else "passed"
            score = Score(reward=outcome.reward, answer=answer, metrics=outcome.metrics, reason=outcome.reason)
        case = FinishedCase(
            reply=reply,
            score=score,
            scorer_error=reply.error if outcome.is_mistake else None,
            failure=outcome.failure or self._shortfall(outcome),
            prompt=prompt_text(outcome.prompt),
            target=outcome.target,
            test=item.nodeid,
        )
        report.user_properties += junit_properties(outcome.reward, outcome.reason)
        return CaseEnd(
            position=run.case.position,
            case=case,
            is_new_reply=reply is not run.given,
            rechecks=run.rechecks,
            unowned_calls=self.watcher.take_unowned(),
        )


def _skip_if_reused(run: BodyRun) -> None:
    """Skip the test if an earlier attempt ran its body, unless that failed and may be rechecked."""
    if run.is_reused and not (run.is_watched and run.is_failed_try()):
        pytest.skip("scored in an earlier attempt")


def _refusing_a_value(body: Callable[..., Any]) -> Callable[..., Any]:
    """Async plugins drop what a body returns, so pytest cannot warn of it."""

    @wraps(body)
    async def checked(*args: object, **kwargs: object) -> None:
        if error := error_if_value(await body(*args, **kwargs)):
            raise error

    return checked


def _case_of(item: pytest.Item) -> Case | None:
    case = item.stash.get(STASHED_CASE, None)
    return case if isinstance(case, Case) else None
