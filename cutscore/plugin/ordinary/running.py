"""Follows each item of an ordinary test, and puts its reply on its last test report."""

import inspect
import json
import warnings
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import pytest

from cutscore.core.escaping import printable
from cutscore.core.grading import TOLERANCE
from cutscore.core.redaction import note_environment, redacted
from cutscore.fixtures.cases import RECORD
from cutscore.plugin.cases.case_run import first_line_or_skip, make_printable, tolerated_message
from cutscore.plugin.cases.junit import junit_properties
from cutscore.plugin.cases.parameters import STASHED_CASE, AskController, Case
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.ordinary.concurrent import BodyHost, error_if_value
from cutscore.plugin.ordinary.recording import Recorder
from cutscore.runs.lines import encode_line
from cutscore.runs.records import Reply, flattened, unflattened

BODY_ATTRIBUTE = "cutscore_body"
"""The last arguments of `CaseDispatcher.finish`."""
_LOST_CHECK = (
    "Test functions should return None|Expected None, but|It is deprecated to return a value"
    "|Exception in thread(?s:.*)\nAssertionError"
)
"""pytest and unittest only warn of `return answer == expected`, and of a thread's failed assert. Both would pass."""


@dataclass
class _BodyRun:
    case: Case
    recorder: Recorder
    is_covered: bool = False
    """Whether a gate on the reward answers for a failed assert."""
    given: Reply | None = None
    """The reply, where the body ran elsewhere: in an earlier attempt, or ahead of its item."""
    has_ended: bool = False
    is_skipped: bool = False
    failure: str | None = None
    expected_failure: bool = False
    unexpected_pass: str | None = None

    @property
    def has_failed_assert(self) -> bool:
        outcome = self.given and self.given.outcome
        return bool(self.recorder.failed_assert or (outcome and outcome.failed_assert))


_RUN = pytest.StashKey[_BodyRun | None]()
"""None once the test has ended without failing."""


class OrdinaryRunner:
    """The plugin that turns how a body ends into a reward. A failed assert that a gate covers becomes xfailed."""

    def __init__(self, ask: AskController, settings: CaseSettings) -> None:
        self._ask, self._settings = ask, settings
        self.host = BodyHost(settings.body_timeout)
        self._hosting: Case | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not (case := _case_of(item)):
            return
        if (first := item.stash.get(_RUN, None)) is not None:
            pytest.fail(f"cutscore keeps the first try, as a rerun would improve the score: {first.failure}", False)
        if _RUN in item.stash:
            pytest.skip("cutscore keeps the first try")
        item.stash[_RUN] = run = _BodyRun(case, Recorder(item, case))
        item.stash[RECORD] = run.recorder.record
        answer = self._wait_for("reply", item, run)
        run.is_covered = answer["is_covered"]
        if answer["earlier"]:
            run.given = unflattened(Reply, answer["earlier"], "a reply")
            pytest.skip("scored in an earlier attempt")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if not (_RUN in item.stash and isinstance(item, pytest.Function)):
            return (yield)
        if inspect.iscoroutinefunction(item.obj):
            item.obj = _refusing_a_value(item.obj)
        with warnings.catch_warnings():
            warnings.filterwarnings("error", _LOST_CHECK)
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """Under `concurrent=True`, wait for the body that runs ahead, and end as it did."""
        if not ((run := pyfuncitem.stash.get(_RUN, None)) and run.case.is_concurrent):
            return None
        self._hosting, self.host.fixture_values = run.case, dict(pyfuncitem.funcargs)
        answer = self._wait_for("await_body", pyfuncitem, run)
        if "skip" in answer:
            pytest.skip(answer["skip"])
        run.given = reply = unflattened(Reply, answer, "a reply")
        assert reply.outcome
        if reply.error or reply.outcome.failed_assert:
            pytest.fail(printable(reply.error or reply.outcome.reason or ""), pytrace=False)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Before a concurrent test's fixtures may go, the bodies that use them must end."""
        following = nextitem and _case_of(nextitem)
        if self._hosting and not (following and following.key.benchmark == self._hosting.key.benchmark):
            position, self._hosting = self._hosting.position, None
            self._ask("leave", position)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (run := item.stash.get(_RUN, None)) is None:
            return report
        if not run.has_ended and (call.when == "call" or not report.passed):
            self._note(run, call, report)
            self._restate(item, run, report)
        make_printable(report)
        if call.when == "teardown":
            run.has_ended = True
            self._attach_reply(run, report)
            if not run.failure:  # else a rerun repeats the failure
                item.stash[_RUN] = None
                del item.stash[RECORD]
        return report

    def _wait_for(self, verb: str, item: pytest.Item, run: _BodyRun) -> dict[str, Any]:
        return dict(json.loads(first_line_or_skip(item, self._ask(verb, run.case.position))))

    def _note(self, run: _BodyRun, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        recorder, error = run.recorder, call.excinfo.value if call.excinfo else None
        note_environment()  # a fixture may have set a key, and will take it away again
        if call.when == "call":
            recorder.seconds, run.expected_failure = call.duration, report.skipped and hasattr(report, "wasxfail")
        if isinstance(error, pytest.skip.Exception):
            run.is_skipped = call.when != "teardown"
        elif error and call.when == "teardown" and run.has_failed_assert:
            return  # it fails the test, and the score stands: a case with an error would get a second try
        elif error and (call.when != "call" or not run.given):
            recorder.note_exception(error, in_body=call.when == "call")
        elif report.failed and report.longreprtext.startswith("[XPASS"):
            run.unexpected_pass = report.longreprtext
        elif not (error or run.given):
            if report.failed:  # a plugin that gathers several checks fails the report without an exception
                recorder.note_exception(AssertionError(report.longreprtext), in_body=True)
            recorder.check_recorded()

    def _restate(self, item: pytest.Item, run: _BodyRun, report: pytest.TestReport) -> None:
        """Give the phase's report the outcome that the run's rules call for."""
        minimum, recorder = self._settings.case_min, run.recorder
        if run.is_skipped or (report.passed and minimum is None and not (recorder.mistake or recorder.failed_assert)):
            return
        reply = self._reply(run)
        assert reply.outcome
        outcome = reply.outcome
        if outcome.is_mistake:  # every other case would repeat it
            item.session.shouldfail = item.session.shouldfail or printable(str(reply.error))
            report.outcome, report.longrepr = "failed", printable(str(reply.error))
        elif reply.error:
            if report.failed and self._ask("tolerate", run.case.position).tolerated:
                report.outcome, report.longrepr = "skipped", (str(item.path), 0, tolerated_message(reply.error))
        elif minimum is not None and (outcome.reward or 0) < minimum - TOLERANCE:
            if not report.failed:
                report.outcome, report.longrepr = (
                    "failed",
                    f"reward {outcome.reward:g} is below the minimum {minimum:g}",
                )
        elif outcome.failed_assert and run.is_covered and report.when == "call":
            report.outcome, report.wasxfail = "skipped", printable(outcome.reason or "")
        if report.failed:
            run.failure = run.failure or printable(reply.error or outcome.reason or report.longreprtext)

    def _reply(self, run: _BodyRun, output: str = "") -> Reply:
        if run.given and not run.recorder.error:
            return run.given
        return run.recorder.reply(output)

    def _attach_reply(self, run: _BodyRun, report: pytest.TestReport) -> None:
        if run.is_skipped and not run.given:
            setattr(report, BODY_ATTRIBUTE, (run.case.position, None, None, False))
            return
        reply = self._reply(run, "".join(content for _, content in report.sections))
        outcome = reply.outcome
        assert outcome
        if run.expected_failure or run.unexpected_pass:
            outcome = replace(outcome, expected_failure=run.expected_failure, unexpected_pass=run.unexpected_pass)
            reply = replace(reply, outcome=outcome)
        line = None if reply is run.given else redacted(encode_line(flattened(reply)).decode())
        setattr(report, BODY_ATTRIBUTE, (run.case.position, line, run.failure, True))
        report.user_properties += junit_properties(outcome.reward, outcome.reason)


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
