"""Turns attempts into one reply: time-outs, back-off, and knowing when to give up."""

import asyncio
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from cutscore.core.types import Response, Usage
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.fetching.throttling import NEVER, Pace, Throttle, now
from cutscore.models.model import (
    AttemptError,
    DroppedError,
    FatalError,
    Model,
    NoEndingError,
    Prompt,
    RateLimitError,
    TemporaryError,
    TimedOutError,
    UnreachableError,
    with_url,
)

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
_LONGEST_WAIT_TO_CONNECT = 5.0
_RETRIES_BEFORE_FIRST_CONTACT = 2


@dataclass(slots=True)
class Effort:
    """What one reply took beyond its last attempt."""

    retries: int = 0
    timeouts: int = 0
    failed_seconds: float = 0
    """The time that attempts took to fail, but for those that met a rate limit."""
    wasted: list[Usage] = field(default_factory=list)
    met_tool_failure: bool = False


class Retrier:
    """Asks one model until it responds, or until it is clear that it will not.

    `on_retry` is told the cause before each wait, and `on_billed` the usage of each attempt that is known to be billed.
    `on_timed_out` is called for each attempt that may be billed, and did not say how much.
    """

    def __init__(
        self,
        model: Model,
        *,
        concurrency: int,
        timeout: float,
        retries: int,
        on_retry: Callable[[str], None] = lambda _: None,
        on_billed: Callable[[Usage | None], None] = lambda _: None,
        on_timed_out: Callable[[], None] = lambda: None,
        pace: Pace | None = None,
    ) -> None:
        self.model, self._timeout, self._retries = model, timeout, retries
        self._on_retry, self._on_billed, self._on_timed_out, self._pace = on_retry, on_billed, on_timed_out, pace
        self._throttle = Throttle(concurrency, longest_pause=timeout)
        self._last_success = self._last_answer = NEVER
        self._away_since: float | None = None
        """When a connection first failed after the server's last answer."""
        self._jitter = random.Random()

    async def ask(self, prompt: Prompt, stop_token: StopToken, effort: Effort) -> Response | AttemptError:
        """The response or the last failure. What it took is added to `effort`."""
        try:
            return await self._ask(prompt, stop_token, effort)
        except (FatalError, StoppedError) as error:
            return error

    async def _ask(self, prompt: Prompt, stop_token: StopToken, effort: Effort) -> Response | AttemptError:
        failures = 0
        limited_since = lost_at = math.inf
        while True:
            outcome = await self._attempt(prompt, stop_token, effort)
            if isinstance(outcome, Response):
                self._on_billed(outcome.usage)
                return outcome
            self._note_failure(outcome, effort)
            if not isinstance(outcome, TemporaryError):
                return outcome
            if isinstance(outcome, TimedOutError) and not self.model.retries_timeouts:
                return outcome
            wait = self._wait(outcome, effort.retries)
            if isinstance(outcome, RateLimitError):
                limited_since = min(limited_since, now())
                if self._never_lifts(outcome, limited_since):
                    return outcome
            elif isinstance(outcome, DroppedError) and (patience := self._patience()) > 0:
                # If others were answered since this case last lost its connection, the server is not away.
                failures += self._last_answer > lost_at
                wait, lost_at = min(wait, patience), now()
            else:
                failures += 1
                if isinstance(outcome, UnreachableError):
                    self._stop_if_gone(outcome, failures)
            allowed = min(self._retries, 1) if isinstance(outcome, NoEndingError) else self._retries
            if failures > allowed or (outcome.retry_after or 0) > self._timeout:
                return outcome
            self._on_retry(str(outcome))
            await stop_token.sleep(wait)
            effort.retries += 1

    def _note_failure(self, error: AttemptError, effort: Effort) -> None:
        effort.met_tool_failure |= error.may_hide_call and not isinstance(error, RateLimitError)
        if error.usage:
            self._on_billed(error.usage)
            effort.wasted.append(error.usage)
        elif isinstance(error, TimedOutError):
            effort.timeouts += 1
            self._on_timed_out()

    async def _attempt(self, prompt: Prompt, stop_token: StopToken, effort: Effort) -> Response | AttemptError:
        outcome: Response | AttemptError
        try:
            async with self._throttle.place(stop_token):
                if self._pace:
                    await self._pace.wait(stop_token)
                stop_token.raise_if_stopped()
                outcome = await self._timed_response(prompt, effort)
            self._last_success = now()
        except StoppedError:
            raise
        except TimeoutError:
            return TimedOutError(with_url(f"timed out: no response within {self._timeout:g} s", self.model))
        except DroppedError as error:
            if self._away_since is None and self._last_answer > NEVER:
                self._away_since = now()
            return error
        except AttemptError as error:
            outcome = error
        self._last_answer, self._away_since = now(), None
        return outcome

    async def _timed_response(self, prompt: Prompt, effort: Effort) -> Response:
        """The response as a user would have met it, who sat through the failed attempts too."""
        started = now()
        try:
            async with asyncio.timeout(self._timeout):
                response = await self.model.respond(prompt)
        except (AttemptError, TimeoutError) as error:
            if not isinstance(error, RateLimitError):
                effort.failed_seconds += now() - started
            raise
        if not (lost := effort.failed_seconds) and not effort.met_tool_failure:
            return response
        latency, ttft = (None if seconds is None else seconds + lost for seconds in (response.latency, response.ttft))
        return replace(response, latency=latency, ttft=ttft, retried_tool_failure=effort.met_tool_failure)

    def _wait(self, error: TemporaryError, retries: int) -> float:
        if error.retry_after is not None:  # jitter only spreads the return
            return error.retry_after + self._jitter.uniform(0.05, _FIRST_WAIT / 2)
        longest = _LONGEST_WAIT_TO_CONNECT if isinstance(error, UnreachableError) else _LONGEST_WAIT
        return min(_FIRST_WAIT * (1 << min(retries, 10)), longest) * self._jitter.uniform(0.5, 1)

    def _never_lifts(self, error: RateLimitError, since: float) -> bool:
        """Waiting uses up no retries, so this ends it: for one case if others got through, or else for the run."""
        if now() - max(since, self._last_success) + (error.retry_after or 0) <= self._timeout:
            return False
        if self._last_success < since:
            raise FatalError(f"the rate limit does not lift within --eval-timeout={self._timeout:g}: {error}")
        return True

    def _patience(self) -> float:
        """How much longer to wait for a server that has answered before, and so may be restarting."""
        return 0 if self._away_since is None else self._away_since + self._timeout - now()

    def _stop_if_gone(self, error: UnreachableError, failures: int) -> None:
        if self._away_since is not None:
            raise FatalError(f"the server did not come back within --eval-timeout={self._timeout:g}: {error}")
        if failures > min(self._retries, _RETRIES_BEFORE_FIRST_CONTACT):  # it is at another address
            raise FatalError(str(error))
