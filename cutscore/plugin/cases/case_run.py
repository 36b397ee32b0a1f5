"""One case from its set-up to its teardown: its reply, its grade and its result."""

import json
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pytest

from cutscore.core.escaping import one_line, printable
from cutscore.core.grading import Grade
from cutscore.core.messages import assistant_message, transcript_of
from cutscore.core.redaction import redacted_error
from cutscore.core.server_warnings import server_warning
from cutscore.core.types import Example, Message, Response
from cutscore.fetching.fetcher import ReplyBatch
from cutscore.plugin.cases.parameters import Case
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.runs.records import ErrorKind, Reply, Result, Transcript, score_fields, unflattened

_SESSION_STOPPED = "cutscore stopped the run"
_MOST_PROMPT_CHARACTERS = 50_000
_MOST_FAILURE_CHARACTERS = 5_000


class Replies:
    """Asks for a case's reply, unless it came along with an earlier one."""

    def __init__(self, fetch: Callable[[int], ReplyBatch]) -> None:
        self._fetch = fetch
        self._early: dict[int, bytes] = {}

    def get(self, position: int) -> ReplyBatch:
        """With that reply as its first line, if it has any."""
        if position in self._early:
            return ReplyBatch(lines=[self._early.pop(position)])
        batch = self._fetch(position)
        self._early = dict(enumerate(batch.lines[1:], position + 1))
        return batch


class CaseRun:
    """One case while its test runs. The three fixtures call it, and it gives the case's result at the end."""

    def __init__(self, item: pytest.Item, case: Case, replies: Replies, settings: CaseSettings) -> None:
        self._item, self._case, self._replies, self._settings = item, case, replies, settings
        self._reply: Reply | None = None
        self._judge_requests: dict[str, str] = {}
        self.graded: Grade | None = None
        self._error: tuple[ErrorKind, str] | None = None
        self._failure: str | None = None

    @property
    def example(self) -> Example:
        assert self._case.example, "a case that has passed cannot run again"
        return self._case.example

    def response(self) -> Response:
        batch = self._replies.get(self._case.position)
        line = json.loads(first_line_or_skip(self._item, batch))
        reply = unflattened(Reply, line, "a reply")
        if reply.response and not reply.response.messages:
            reply = replace(reply, response=replace(reply.response, messages=[assistant_message(reply.response)]))
        self._reply, self._judge_requests = reply, line.get("judge_requests", {})
        if reply.error is not None:
            self._error = "request", reply.error
            if batch.tolerated:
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
            score = self._case.loaded.score(example, response)
        except Exception as error:
            details = "".join(traceback.format_exception(error)).rstrip()
            cause = one_line(redacted_error(str(error)), 300)
            self._error = "scorer", f"{type(error).__name__}: {cause}\n{redacted_error(details)}"
        if self._error:  # outside the handler, so that pytest does not print the exception a second time
            pytest.fail(error_message(*self._error), pytrace=False)
        self.graded = Grade(example=example, response=response, score=score, minimum=self._settings.case_min)
        return self.graded

    def note_failure(self, cause: str) -> None:
        self._failure = self._failure or redacted_error(cause)[:_MOST_FAILURE_CHARACTERS]

    def result(self) -> Result | None:
        """None for a case that was skipped."""
        error = self._error or (("scorer", self._failure) if self._failure and not self.graded else None)
        common: dict[str, Any] = self._case.key._asdict()
        if reply := self._reply:
            common["retries"] = reply.retries
        if response := reply and reply.response:
            common |= {
                name: getattr(response, name) for name in ("finish_reason", "usage", "latency", "ttft", "served_model")
            }
        if error:
            return Result(**common, error_kind=error[0], error=error[1])
        if not self.graded:
            return None
        if response:
            common["warning"] = server_warning(
                self.example, response.usage, response.finish_reason, from_server=self._settings.asks_server
            )
        return Result(**common, **score_fields(self.graded.score), failed=self._failure is not None)

    def transcript(self, pictures: list[str]) -> Transcript:
        response = self._reply.response if self._reply else None
        if self.graded:  # the test may have changed the text before it had it graded
            response = replace(response or self.graded.response, text=self.graded.response.text)
        return Transcript(
            tags=self.example.tags,
            target=self.example.target,
            prompt=prompt_text(self.example.messages),
            response=response,
            judge_requests=self._judge_requests,
            answer=self.graded.score.answer if self.graded else None,
            reason=self.graded.score.reason if self.graded else None,
            pictures=pictures,
            test=self._item.nodeid,
            failure=None if self._error else self._failure,
        )


def first_line_or_skip(item: pytest.Item, batch: ReplyBatch) -> bytes:
    """What the controller answered. Where it has nothing for this case, skip the test, and maybe end the session."""
    if not batch.lines:
        if not batch.skip:
            item.session.shouldfail = item.session.shouldfail or _SESSION_STOPPED
        pytest.skip(batch.skip or _SESSION_STOPPED)
    return batch.lines[0]


def make_printable(report: pytest.TestReport) -> None:
    """Escape what the report quotes of the model, whose text can drive a terminal or crash a worker."""
    if report.failed and (safe := printable(text := report.longreprtext)) != text:
        report.longrepr = safe
    report.sections = [(title, printable(content)) for title, content in report.sections]


def prompt_text(messages: Sequence[Message]) -> str:
    """The prompt as a result keeps it."""
    prompt = transcript_of(messages)
    cut = len(prompt) - _MOST_PROMPT_CHARACTERS
    return prompt if cut <= 0 else f"{prompt[:-cut]}\n({cut} more characters)"


def error_message(kind: ErrorKind, error: str) -> str:
    """What pytest shows for a case that has no score."""
    return printable(f"{'the request failed' if kind == 'request' else 'the case could not be scored'}: {error}")


def tolerated_message(error: str) -> str:
    """Why such a case is skipped instead."""
    return f"an error within --eval-max-errors: {one_line(error.partition(chr(10))[0], 300)}"
