"""One case from its set-up to its teardown: its reply, its grade, and what it hands over at the end."""

import traceback
from dataclasses import replace

import pytest

from cutscore.core.escaping import one_line, printable
from cutscore.core.grading import Grade
from cutscore.core.key_shapes import MASK
from cutscore.core.messages import assistant_message
from cutscore.core.redaction import redacted_error
from cutscore.core.types import Example, Response, Score
from cutscore.plugin.cases.parameters import Case
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.messages import AskController, Question, skip_if_told
from cutscore.runs.records import ErrorKind, Reply
from cutscore.runs.results import FinishedCase, prompt_text

_MOST_FAILURE_CHARACTERS = 5_000


class Replies:
    """Asks the controller about a case's reply, which may have come along with an earlier one."""

    def __init__(self, ask: AskController) -> None:
        self._ask = ask
        self._early: dict[int, Reply] = {}

    def get(self, item: pytest.Item, position: int) -> Reply:
        """The case's reply. It skips the test if the controller says so."""
        if position not in self._early:
            batch = skip_if_told(item, self._ask(Question.REPLY, position))
            self._early = dict(enumerate(batch.replies, position))
        return self._early.pop(position)

    def is_tolerated(self, position: int) -> bool:
        return self._ask(Question.TOLERANCE, position).tolerated


class CaseRun:
    """One case while its test runs. The three fixtures call it, and at the end it hands the case over."""

    def __init__(self, item: pytest.Item, case: Case, replies: Replies, settings: CaseSettings) -> None:
        self._item, self._case, self._replies, self._settings = item, case, replies, settings
        self._reply = Reply(**case.key._asdict())
        self.graded: Grade | None = None
        self._scorer_error: str | None = None
        self._failure: str | None = None

    @property
    def example(self) -> Example:
        assert self._case.example, "a case that has passed cannot run again"
        return self._case.example

    def response(self) -> Response:
        self._reply = reply = with_own_message(self._replies.get(self._item, self._case.position))
        if reply.error is not None:
            if self._replies.is_tolerated(self._case.position):
                pytest.skip(tolerated_message(reply.error))
            pytest.fail(error_message("request", reply.error), pytrace=False)
        assert reply.response
        return reply.response

    def grade(self, example: Example, response: Response) -> Grade:
        try:
            if self.graded:
                raise ValueError("eval_grade was called twice, and a case has one score")
            if example.id != self.example.id:
                raise ValueError(f"eval_grade was given the example {example.id!r}, which is not this case's")
            score = self._score(example, response)
        except Exception as error:
            details = "".join(traceback.format_exception(error)).rstrip()
            cause = one_line(redacted_error(str(error)), 300)
            self._scorer_error = f"{type(error).__name__}: {cause}\n{redacted_error(details)}"
        if self._scorer_error:  # outside the handler, so that pytest does not print the exception a second time
            pytest.fail(error_message("scorer", self._scorer_error), pytrace=False)
        self.graded = Grade(example=example, response=response, score=score, minimum=self._settings.case_min)
        return self.graded

    def _score(self, example: Example, response: Response) -> Score:
        earlier = self._reply.earlier_score
        if earlier and earlier.stands:
            return earlier.score
        score = self._case.loaded.score(example, response)
        if earlier and score.reward != earlier.score.reward:
            raise ValueError(
                f"the response was saved with {MASK} in it, and either that or the new scoring moves its reward from "
                f"{earlier.score.reward:g} to {score.reward:g}. Ask afresh."
            )
        return score

    def note_failure(self, cause: str) -> None:
        self._failure = self._failure or redacted_error(cause)[:_MOST_FAILURE_CHARACTERS]

    def finished(self) -> FinishedCase | None:
        """The case as it is handed over. None if it was skipped."""
        reply, grade, scorer_error, warning = self._reply, self.graded, self._scorer_error, None
        if reply.error is None and not grade:
            scorer_error = scorer_error or self._failure
            if not scorer_error:
                return None
        if grade and reply.response and reply.response.ending == "filtered":
            warning = "the response was refused or ended by a content filter, and is scored as it came"
        if grade and grade.response is not reply.response:  # the test changed the text before it had it graded
            reply = replace(reply, response=replace(reply.response or grade.response, text=grade.response.text))
        return FinishedCase(
            reply=reply,
            score=grade.score if grade else None,
            scorer_error=scorer_error,
            failure=self._failure,
            prompt=prompt_text(self.example.messages),
            target=self.example.target,
            warning=warning,
            test=self._item.nodeid,
        )


def with_own_message(reply: Reply) -> Reply:
    """The reply, whose response lists the message that it stands for, if it lists none."""
    if not reply.response or reply.response.messages:
        return reply
    return replace(reply, response=replace(reply.response, messages=[assistant_message(reply.response)]))


def make_printable(report: pytest.TestReport) -> None:
    """Escape what the report quotes of the model, whose text can drive a terminal or crash a worker."""
    if report.failed and (safe := printable(text := report.longreprtext)) != text:
        report.longrepr = safe
    report.sections = [(title, printable(content)) for title, content in report.sections]


def error_message(kind: ErrorKind, error: str) -> str:
    """What pytest shows for a case that has no score."""
    return printable(f"{'the request failed' if kind == 'request' else 'the case could not be scored'}: {error}")


def tolerated_message(error: str) -> str:
    """Why such a case is skipped instead."""
    return f"an error within --eval-max-errors: {one_line(error.partition(chr(10))[0], 300)}"
