"""Turns attempts into one reply: time-outs, back-off, less load under rate limits, and knowing when to give up."""

import asyncio
import math
import random
import re
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from cutscore.core.types import Response, Usage
from cutscore.models.model import (
    AttemptError,
    DroppedError,
    FatalError,
    Model,
    PassingError,
    Prompt,
    RateLimitError,
    RefusedError,
    TimedOutError,
    UnreachableError,
)

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
_LONGEST_WAIT_TO_CONNECT = 5.0
_RETRIES_BEFORE_FIRST_CONTACT = 2
_ENOUGH_ALIKE = 20
_NEVER = -math.inf
# Counts and request ids differ between refusals that are the same.
_FIGURES = re.compile(r"(?<!HTTP )\b[\w-]*\d[\w-]*")


def _now() -> float:
    return asyncio.get_running_loop().time()


@dataclass(slots=True)
class Effort:
    """What one reply took beyond its last attempt's response."""

    retries: int = 0
    timeouts: int = 0
    wasted: list[Usage] = field(default_factory=list)


class Throttle:
    """A limit on attempts in flight that halves at a rate limit and grows back with each success."""

    def __init__(self, most: int, longest_pause: float) -> None:
        self._most, self._longest_pause = most, longest_pause
        self._limit = float(most)
        self._in_flight = 0
        self._eased_at = self._paused_until = _NEVER
        self._room = asyncio.Event()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        while self._in_flight >= int(self._limit):
            self._room.clear()
            await self._room.wait()
        self._in_flight += 1
        try:
            while (pause := self._paused_until - _now()) > 0:
                await asyncio.sleep(pause)
            started = _now()
            yield
            self._limit = min(self._limit + 0.25, self._most)
        except RateLimitError as error:
            self._paused_until = max(self._paused_until, _now() + min(error.retry_after or 0, self._longest_pause))
            if started >= self._eased_at:  # one burst of refusals is one signal
                self._limit, self._eased_at = max(self._limit / 2, 1), _now()
            raise
        finally:  # awaits nothing, so that a cancellation cannot take a response that has arrived
            self._in_flight -= 1
            self._room.set()


class FirstAnswers:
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
        return self._resumed or not isinstance(self._first, PassingError | RefusedError)


def _gist(error: AttemptError) -> str:
    return _FIGURES.sub("#", str(error).partition("\n")[0])


class Retrier:
    def __init__(
        self, model: Model, *, concurrency: int, timeout: float, retries: int, on_retry: Callable[[str], None]
    ) -> None:
        self._model, self._timeout, self._retries, self._on_retry = model, timeout, retries, on_retry
        self._throttle = Throttle(concurrency, longest_pause=timeout)
        self._last_success = self._last_answer = _NEVER
        self._away_since: float | None = None
        """When a connection first failed after the server's last answer."""
        self._jitter = random.Random()

    async def ask(self, prompt: Prompt) -> tuple[Response | AttemptError, Effort]:
        """The response or the last failure. Raises `FatalError`."""
        effort, failures = Effort(), 0
        limited_since = lost_at = math.inf
        while True:
            outcome = await self._attempt(prompt)
            if isinstance(outcome, FatalError):
                raise outcome
            if isinstance(outcome, AttemptError) and outcome.usage:
                effort.wasted.append(outcome.usage)
            if not isinstance(outcome, PassingError):
                return outcome, effort
            effort.timeouts += isinstance(outcome, TimedOutError)
            wait = self._wait(outcome, effort.retries)
            if isinstance(outcome, RateLimitError):
                limited_since = min(limited_since, _now())
                if self._never_lifts(outcome, limited_since):
                    return outcome, effort
            elif isinstance(outcome, DroppedError) and (patience := self._patience()) > 0:
                # If others were answered since this case last lost its connection, the server is not away.
                failures += self._last_answer > lost_at
                wait, lost_at = min(wait, patience), _now()
            else:
                failures += 1
                if isinstance(outcome, UnreachableError):
                    self._stop_if_gone(outcome, failures)
            if failures > self._retries or (outcome.retry_after or 0) > self._timeout:
                return outcome, effort
            self._on_retry(str(outcome))
            await asyncio.sleep(wait)
            effort.retries += 1

    async def _attempt(self, prompt: Prompt) -> Response | AttemptError:
        outcome: Response | AttemptError
        try:
            async with self._throttle.place(), asyncio.timeout(self._timeout):
                outcome = await self._model.respond(prompt)
            self._last_success = _now()
        except TimeoutError:
            return TimedOutError(f"timed out: no response within {self._timeout:g} s")
        except DroppedError as error:
            if self._away_since is None and self._last_answer > _NEVER:
                self._away_since = _now()
            return error
        except AttemptError as error:
            outcome = error
        self._last_answer, self._away_since = _now(), None
        return outcome

    def _wait(self, error: PassingError, retries: int) -> float:
        if error.retry_after is not None:  # jitter only spreads the return
            return error.retry_after + self._jitter.uniform(0.05, _FIRST_WAIT / 2)
        longest = _LONGEST_WAIT_TO_CONNECT if isinstance(error, UnreachableError) else _LONGEST_WAIT
        return min(_FIRST_WAIT * (1 << min(retries, 10)), longest) * self._jitter.uniform(0.5, 1)

    def _never_lifts(self, error: RateLimitError, since: float) -> bool:
        """Waiting uses up no retries, so this ends it: for one case if others got through, or else for the run."""
        if _now() - max(since, self._last_success) + (error.retry_after or 0) <= self._timeout:
            return False
        if self._last_success < since:
            raise FatalError(f"the rate limit does not lift within --eval-timeout={self._timeout:g}: {error}")
        return True

    def _patience(self) -> float:
        """How much longer to wait for a server that has answered before, and so may be restarting."""
        return 0 if self._away_since is None else self._away_since + self._timeout - _now()

    def _stop_if_gone(self, error: UnreachableError, failures: int) -> None:
        if self._away_since is not None:
            raise FatalError(f"the server did not come back within --eval-timeout={self._timeout:g}: {error}")
        if failures > min(self._retries, _RETRIES_BEFORE_FIRST_CONTACT):  # it is at another address
            raise FatalError(str(error))
