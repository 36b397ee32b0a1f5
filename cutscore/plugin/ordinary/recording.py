"""What a test's body records and how it ends, as the reply that the run's journal keeps."""

import inspect
import json
import linecache
import re
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from cutscore.core.errors import suggest
from cutscore.core.escaping import one_line, printable, shortened
from cutscore.core.grading import in_range
from cutscore.core.messages import assistant_message, is_message, replace_images
from cutscore.core.redaction import redacted_error
from cutscore.core.types import Message, Response
from cutscore.models.guarded import leak_in
from cutscore.models.model import AttemptError
from cutscore.models.returned import read_returned
from cutscore.plugin.cases.parameters import Case
from cutscore.plugin.ordinary.stable_values import NoStableFormError, stable_form
from cutscore.project_code import is_library
from cutscore.runs.app_calls import AppCall
from cutscore.runs.records import BodyOutcome, Reply

_LONGEST_REASON = 1_000
_MOST_OUTPUT_CHARACTERS = 4_000
_AROUND_THE_BODY = {"setUp", "asyncSetUp", "tearDown", "asyncTearDown", "doCleanups", "getfixturevalue"}
"""These set up or tear down, though pytest runs them in the body's phase."""
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


class RecordingError(Exception):
    """The test gave `eval_record` what it cannot take. That is a mistake in the test, and no fault of the model."""


class Recorder:
    """Follows one run of a test's body. `record` is the fixture `eval_record`."""

    def __init__(self, item: pytest.Item, case: Case) -> None:
        assert case.example
        assert case.function
        self._example, self._marker = case.example, case.function.marker
        self._item, self._case, self._declared = item, case, case.loaded.planned.metrics
        self._prompt: Sequence[Message] = case.example.messages
        self._response: Response | None = None
        self._context: Sequence[str] = ()
        self._target: Any = None
        self._values: dict[str, float] = {}
        self._reason: str | None = None
        self.failed_assert: str | None = None
        self.error: str | None = None
        self.mistake: str | None = None
        """An error that `--eval-max-errors` does not tolerate."""
        self.seconds: float | None = None
        self.calls: Sequence[AppCall] = ()
        self.may_lack_calls = False

    def record(
        self,
        response: object = None,
        *,
        prompt: object = None,
        target: object = None,
        context: object = None,
        reward: object = None,
        metrics: object = None,
        reason: object = None,
    ) -> None:
        """A later call adds to an earlier one."""
        __tracebackhide__ = True
        try:
            self._response = self._response if response is None else _as_response(response, self._item.config)
            self._prompt = self._prompt if prompt is None else _as_messages(prompt)
            self._target = self._target if target is None else self._as_json("target", target)
            self._context = self._context if context is None else _as_texts(context)
            self._reason = self._reason if reason is None else one_line(str(reason), _LONGEST_REASON)
            if not isinstance(metrics, Mapping | None):
                raise RecordingError('metrics must be a dict, as in metrics={"similarity": 0.8}')
            for name, value in {**(metrics or {}), **({} if reward is None else {"reward": reward})}.items():
                self._values[name] = self._checked(name, value)
        except RecordingError as error:
            self.mistake = self.mistake or f"eval_record: {error}"
            raise RecordingError(self.mistake) from None
        if self._response and (leak := leak_in(self._response)):
            self.error, self._response = self.error or leak, None
            raise RecordingError(leak)

    def note_exception(self, error: BaseException, *, in_body: bool) -> None:
        """Note a failed assert if the body raised one, and else an error. The first of each kind stands."""
        if in_body and self._is_failed_assert(error):
            self.failed_assert = self.failed_assert or self._describe_assert(error)
        elif not self.error:
            cause = one_line(redacted_error(f"{type(error).__name__}: {error}"), 300)
            self.error = f"{cause}\n{redacted_error(self._traceback_of(error))}"

    @property
    def reward(self) -> float:
        low, high = self._declared["reward"].range
        return low if self.failed_assert else self._values.get("reward", high)

    def check_recorded(self) -> None:
        """Note a mistake if a body that has returned left out what it must record."""
        if self.failed_assert or self.mistake:
            return
        if self._response is None and self._example.criteria:
            self.mistake = "the judge has nothing to judge: call eval_record(response) in the test"
        elif "reward" in self._marker.metrics and "reward" not in self._values:
            self.mistake = "the marker declares a reward, and the test recorded none: call eval_record(reward=NUMBER)"

    def reply(self, output: str = "") -> Reply:
        error = self.mistake or self.error
        response = Response(text="", latency=self.seconds, context=self._context)
        if self._response:
            response = replace(
                self._response,
                latency=self.seconds,
                context=self._context or self._response.context,
                messages=self._response.messages or [assistant_message(self._response)],
            )
        outcome = BodyOutcome(
            reward=None if error else self.reward,
            metrics={name: value for name, value in self._values.items() if name != "reward"},
            reason=self.failed_assert or self._reason,
            failed_assert=bool(self.failed_assert),
            is_mistake=bool(self.mistake),
            has_response=self._response is not None,
            prompt=self._prompt,
            target=self._target,
            output=redacted_error(output)[-_MOST_OUTPUT_CHARACTERS:] if output else "",
            calls=self.calls,
            may_lack_calls=self.may_lack_calls,
        )
        return Reply(**self._case.key._asdict(), response=response, error=error, outcome=outcome)

    def _checked(self, name: str, value: Any) -> float:
        criteria = self._case.loaded.planned.criteria
        if name not in self._declared or name in criteria:
            others = [each for each in self._declared if each not in ("reward", *criteria)]
            raise RecordingError(
                f"the metric {name!r} is not declared. Add metrics={{{name!r}: cutscore.Metric()}} to the marker."
                + (f" {suggest(str(name), others)}" if others else "")
            )
        try:
            return in_range(name, value, self._declared[name])
        except ValueError as error:
            example = f"metrics={{{name!r}: cutscore.Metric(range=(0, 1))}}"
            raise RecordingError(f"{error}. The marker declares what it can be, as in {example}.") from None

    def _as_json(self, what: str, value: object) -> Any:
        try:
            return stable_form(value, self._item.config.rootpath)
        except NoStableFormError as kind:
            raise RecordingError(f"{what} must be text or a JSON value, and holds a {kind}") from None

    def _is_failed_assert(self, error: BaseException) -> bool:
        if any(frame.f_code.co_name in _AROUND_THE_BODY for frame, _ in traceback.walk_tb(error.__traceback__)):
            return False
        if isinstance(error, BaseExceptionGroup):  # as from a task group
            return all(map(self._is_failed_assert, error.exceptions))
        if isinstance(error, pytest.fail.Exception):
            # pytest fails a test that it cannot run, and pytest-timeout a slow one. Neither says that it is wrong.
            return bool(self._lines_in_test_file(error)) and not str(error).startswith(("Timeout >", "Timeout (>"))
        return isinstance(error, (AssertionError, *self._marker.raises))

    def _lines_in_test_file(self, error: BaseException) -> list[int]:
        frames = traceback.walk_tb(error.__traceback__)
        return [line for frame, line in frames if frame.f_code.co_filename == self._file]

    @property
    def _file(self) -> str:
        """Where the function is defined, which for an inherited test is not where it was collected."""
        return inspect.getfile(inspect.unwrap(self._item.function))  # type: ignore[attr-defined]

    def _describe_assert(self, error: BaseException) -> str:
        """Its message's first line and the line of the test's file that failed. The rest, such as a diff, follows."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        # In a terminal pytest colours the diff inside the message.
        message = printable(redacted_error(_COLOURS.sub("", str(error)))).strip() or "the assert failed"
        message = shortened(message, _LONGEST_REASON)
        if not (lines := self._lines_in_test_file(error)):
            return message
        code = one_line(linecache.getline(self._file, lines[-1]), 120)
        first, newline, rest = message.partition("\n")
        return f"{first} ({Path(self._file).name}, line {lines[-1]}: {code}){newline}{rest}"

    def _traceback_of(self, error: BaseException) -> str:
        """The traceback, without pytest's own frames before the user's."""
        start = error.__traceback__
        while start and is_library(Path(start.tb_frame.f_code.co_filename)):
            start = start.tb_next
        return "".join(traceback.format_exception(type(error), error, start)).rstrip()


def _as_response(given: object, config: pytest.Config) -> Response:
    if isinstance(given, int | float):
        return Response(text=json.dumps(given))
    try:
        trusts_server = bool(config.getoption("eval_trust_server") or config.getini("eval_trust_server"))
        return read_returned(list(given) if isinstance(given, tuple) else given, (), trusts_server=trusts_server)
    except AttemptError as error:
        raise RecordingError(f"the response must be text, a cutscore.Response or a JSON value ({error})") from None


def _as_messages(prompt: object) -> Sequence[Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    try:
        if isinstance(prompt, list | tuple) and all(map(is_message, prompt)):
            copy: list[Message] = json.loads(json.dumps(replace_images(prompt, lambda _: {"type": "image"})))
            return copy
    except (TypeError, ValueError):
        pass
    raise RecordingError("prompt must be text or a list of chat messages")


def _as_texts(context: object) -> Sequence[str]:
    texts = [context] if isinstance(context, str) else context
    if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
        raise RecordingError("context must be text or a list of texts")
    return list(texts)
