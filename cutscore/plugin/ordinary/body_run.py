"""One try of an ordinary test's item, and what pytest's reports say of how it ended."""

from dataclasses import dataclass, field, replace

import pytest

from cutscore.core.escaping import printable
from cutscore.core.redaction import note_environment
from cutscore.plugin.cases.parameters import Case
from cutscore.plugin.ordinary.recording import Recorder
from cutscore.runs.records import Reply


@dataclass
class BodyRun:
    """One item of an ordinary test, from its set-up to its teardown."""

    case: Case
    recorder: Recorder
    is_covered: bool = False
    """Whether a gate on the reward answers for a failed assert."""
    given: Reply | None = None
    """The reply, where the body ran elsewhere: in an earlier attempt, or ahead of its item."""
    is_reused: bool = False
    """Whether `given` is from an earlier attempt. Only its rechecks are left to make."""
    is_watched: bool = False
    """Whether the controller must hear of a failed try."""
    is_recheck: bool = False
    rechecks: list[Reply] = field(default_factory=list)
    is_in_body: bool = False
    """A report that is made meanwhile is a subtest's."""
    has_ended: bool = False
    is_skipped: bool = False
    is_needed: bool = True
    """False where it was the controller that had it skipped."""
    is_error: bool = False
    """Whether it ended with no score, so that a plugin may run it again."""
    expected_failure: bool = False
    other_failure: str | None = None
    """As `BodyOutcome.failure`."""
    shown_failure: str | None = None
    """Why pytest failed the item, if it did."""

    @property
    def has_failed_assert(self) -> bool:
        outcome = self.given and self.given.outcome
        return bool(self.recorder.failed_assert or (outcome and outcome.failed_assert))

    def is_failed_try(self) -> bool:
        """Whether it has a score that is no pass, and that no xfail mark excuses."""
        reply = self.reply()
        assert reply.outcome
        is_scored = not (reply.error or self.is_skipped or self.expected_failure)
        return is_scored and not self.case.loaded.planned.is_pass(reply.outcome)

    def reply(self, output: str = "") -> Reply:
        """The case's reply as it stands, with what pytest has added to how the body ended."""
        if self.given and self.is_reused:
            return self.given
        reply = self.given if self.given and not self.recorder.error else self.recorder.reply(output)
        if not (reply.outcome and (self.expected_failure or self.other_failure)):
            return reply
        outcome = replace(reply.outcome, expected_failure=self.expected_failure, failure=self.other_failure)
        return replace(reply, outcome=replace(outcome, is_restated=reply is self.given))

    def note(self, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
        """Take in how a phase ended."""
        recorder, error = self.recorder, call.excinfo.value if call.excinfo else None
        note_environment()  # a fixture may have set a key, and will take it away again
        if call.when == "call":
            recorder.seconds, self.expected_failure = call.duration, report.skipped and hasattr(report, "wasxfail")
        if call.when != "teardown":  # subtests report before the body does, and may skip while it runs on
            self.is_skipped = isinstance(error, pytest.skip.Exception) and not recorder.failed_assert
        if isinstance(error, pytest.skip.Exception):
            pass
        elif error and call.when == "teardown" and self.has_failed_assert:
            self.other_failure = printable(str(error))  # the score stands: a case with an error would get a second try
        elif error and (call.when != "call" or not self.given):
            recorder.note_exception(error, in_body=call.when == "call")
        elif report.failed and report.longreprtext.startswith("[XPASS"):
            self.other_failure = report.longreprtext
        elif not (error or self.given):
            if not report.passed:  # a plugin that gathers several checks says so without an exception
                recorder.note_exception(AssertionError(report.longreprtext or "a check failed"), in_body=True)
            if not self.is_in_body:
                recorder.check_recorded()
