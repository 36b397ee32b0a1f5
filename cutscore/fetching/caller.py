"""Makes one call to one model, and gives what the journal keeps of it."""

import asyncio
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cutscore.core.finish_reasons import BROKEN_CALL_SENT_BACK
from cutscore.core.types import Response, Usage
from cutscore.fetching.retrying import Effort, Retrier
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.models.model import (
    AttemptError,
    BrokenCallSentBackError,
    FatalError,
    Prompt,
    RefusedError,
    TemporaryError,
)
from cutscore.runs.records import CaseKey, Reply

_ENOUGH_ALIKE = 20
_TRIES_FOR_A_USABLE_RESPONSE = 2
# Counts and request ids differ between refusals that are the same.
_FIGURES = re.compile(r"(?<!HTTP )\b[\w-]*\d[\w-]*")


@dataclass(frozen=True, slots=True)
class Correction:
    """Why a response cannot be used, and the prompt that tells the model so and asks again."""

    cause: str
    prompt: Prompt


FaultFinder = Callable[[Response], Correction | None]


class Caller:
    """Makes the calls to the model, or to the judge, and has `record` save the reply to each."""

    def __init__(
        self, role: str, retrier: Retrier, first_answers: "FailureBreaker", record: Callable[[Reply], None]
    ) -> None:
        self._retrier, self._first_answers, self._record = retrier, first_answers, record
        self._lead = "" if role == "model" else f"the {role}: "

    async def call(
        self,
        key: CaseKey,
        name: str,
        prompt: Prompt,
        stop_token: StopToken,
        fault_in: FaultFinder = lambda _: None,
        *,
        continues_episode: bool = False,
        met_tool_failure: bool = False,
    ) -> Reply:
        """Ask, with retries, and return the reply once it is recorded. Raises `FatalError` and `StoppedError`.

        `name` tells a case's calls apart. If `fault_in` finds a response unusable, its correction is asked once.
        Under `continues_episode` the prompt holds the model's own turns. If the server refuses a broken call among
        them, the reply is an empty response that ends with `BROKEN_CALL_SENT_BACK`, which a resumed run finds again.
        `met_tool_failure` is that of an earlier run's reply to the case.
        """
        try:
            await self._first_answers.admit()
        except FatalError as error:
            raise FatalError(f"{self._lead}{error}") from None
        effort = Effort(met_tool_failure=met_tool_failure)
        outcome: Response | AttemptError | StoppedError | None = None
        try:
            outcome = await self._ask(prompt, stop_token, effort, fault_in)
        except (AttemptError, StoppedError) as error:
            outcome = error
            if continues_episode and isinstance(error, BrokenCallSentBackError):
                outcome = Response(text="", finish_reason=BROKEN_CALL_SENT_BACK, usage=Usage(cost=0.0))
        finally:
            ended = None if isinstance(outcome, FatalError | StoppedError) else outcome
            self._first_answers.note((key.benchmark, key.id), ended)
        reply = Reply(
            **key._asdict(),
            call=name,
            response=outcome if isinstance(outcome, Response) else None,
            error=None if isinstance(outcome, Response) else str(outcome),
            retries=effort.retries,
            timeouts=effort.timeouts,
            wasted=tuple(effort.wasted),
            met_tool_failure=effort.met_tool_failure,
        )
        if ended or effort.wasted or effort.timeouts or effort.met_tool_failure:  # also of a call that was cut short
            self._record(reply)
        if isinstance(outcome, FatalError):
            raise FatalError(f"{self._lead}{outcome}")
        if isinstance(outcome, StoppedError):
            raise outcome
        return reply

    async def close(self) -> None:
        await self._retrier.model.close()

    async def _ask(self, prompt: Prompt, stop_token: StopToken, effort: Effort, fault_in: FaultFinder) -> Response:
        for tried in range(_TRIES_FOR_A_USABLE_RESPONSE):
            if tried:
                effort.retries += 1
            response = await self._retrier.ask(prompt, stop_token, effort)
            if not (correction := fault_in(response)):
                return response
            if response.usage:
                effort.wasted.append(response.usage)
            prompt, cause = correction.prompt, correction.cause
        raise AttemptError(cause)


class FailureBreaker:
    """Stops a run whose first examples all fail alike.

    Refusals come sooner than responses, so it first lets the cases in flight end, and one success among them lifts it.
    """

    def __init__(self, max_errors: int, *, resumed: bool) -> None:
        self._max_errors, self._resumed = max_errors, resumed
        self._first: AttemptError | None = None
        self._examples: set[Hashable] = set()
        self._alike = True
        self._in_flight = 0
        self._changed = asyncio.Event()

    async def admit(self) -> None:
        """Wait until another call may start. Raises `FatalError` if none ever should."""
        while self._first and self._alike and len(self._examples) >= self._enough():
            if not self._in_flight:
                advice = " (to go on past them, raise --eval-max-errors)" if self._tolerable() else ""
                raise FatalError(f"the first {len(self._examples)} examples all failed alike{advice}: {self._first}")
            self._changed.clear()
            await self._changed.wait()
        self._in_flight += 1

    def note(self, example: Hashable, outcome: Response | AttemptError | None) -> None:
        """An admitted case has ended; with no outcome if it was cancelled."""
        self._in_flight -= 1
        self._changed.set()
        if isinstance(outcome, Response):
            self._alike = False
        elif outcome and self._alike:
            self._first = self._first or outcome
            self._alike = _gist(outcome) == _gist(self._first)
            self._examples.add(example)

    def _enough(self) -> int:
        return max(_ENOUGH_ALIKE, self._max_errors + 1) if self._tolerable() else _ENOUGH_ALIKE

    def _tolerable(self) -> bool:
        """Whether the failures may be the prompts' own. A resumed run begins with those that failed before."""
        return self._resumed or not isinstance(self._first, TemporaryError | RefusedError)


def _gist(error: AttemptError) -> str:
    return _FIGURES.sub("#", str(error).partition("\n")[0])
