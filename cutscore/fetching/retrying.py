"""Turns attempts into one reply: time-outs, back-off, and knowing when to give up."""

import asyncio
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from cutscore.core.types import Response, Usage
from cutscore.fetching.stop_token import StopToken
from cutscore.fetching.throttling import NEVER, Pace, Throttle, now
from cutscore.models.guarded import guarded_response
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

    async def ask(self, prompt: Prompt, stop_token: StopToken, effort: Effort) -> Response:
        """The response. Raises the last `AttemptError`, or `StoppedError`. What it took is added to `effort`."""
        failures = 0
        limited_since = lost_at = math.inf
        while True:
            try:
                async with self._throttle.place(stop_token):
                    if self._pace:
                        await self._pace.wait(stop_token)
                    stop_token.raise_if_stopped()
                    return await self._attempt(prompt, effort)
            except TemporaryError as error:
                failure = error
            if isinstance(failure, TimedOutError) and not self.model.retries_timeouts:
                raise failure
            effort.met_tool_failure |= failure.may_hide_call
            wait = self._wait(failure, effort.retries)
            if isinstance(failure, RateLimitError):
                limited_since = min(limited_since, now())
                self._stop_if_never_lifted(failure, limited_since)
            elif isinstance(failure, DroppedError) and (patience := self._patience()) > 0:
                # If others were answered since this case last lost its connection, the server is not away.
                failures += self._last_answer > lost_at
                wait, lost_at = min(wait, patience), now()
            else:
                failures += 1
                if isinstance(failure, UnreachableError):
                    self._stop_if_gone(failure, failures)
            allowed = min(self._retries, 1) if isinstance(failure, NoEndingError) else self._retries
            if failures > allowed or (failure.retry_after or 0) > self._timeout:
                raise failure
            self._on_retry(str(failure))
            await stop_token.sleep(wait)
            effort.retries += 1

    async def _attempt(self, prompt: Prompt, effort: Effort) -> Response:
        """One attempt's response, timed as for a user who sat through the failed attempts too."""
        started = now()
        try:
            async with asyncio.timeout(self._timeout):
                response = await guarded_response(self.model, prompt)
        except TimeoutError:
            failure = TimedOutError(with_url(f"timed out: no response within {self._timeout:g} s", self.model))
            self._note_failure(failure, now() - started, effort)
            raise failure from None
        except AttemptError as error:
            if not isinstance(error, DroppedError):
                self._last_answer, self._away_since = now(), None
            elif self._away_since is None and self._last_answer > NEVER:
                self._away_since = now()
            self._note_failure(error, now() - started, effort)
            raise
        self._last_success = self._last_answer = now()
        self._away_since = None
        self._on_billed(response.usage)
        if effort.met_tool_failure:
            response = replace(response, retried_tool_failure=True)
        if not (lost := effort.failed_seconds):
            return response
        latency, ttft = (None if seconds is None else seconds + lost for seconds in (response.latency, response.ttft))
        return replace(response, latency=latency, ttft=ttft)

    def _note_failure(self, error: AttemptError, seconds: float, effort: Effort) -> None:
        if not isinstance(error, RateLimitError):
            effort.failed_seconds += seconds
        if error.usage:
            self._on_billed(error.usage)
            effort.wasted.append(error.usage)
        elif isinstance(error, TimedOutError):
            effort.timeouts += 1
            self._on_timed_out()

    def _wait(self, error: TemporaryError, retries: int) -> float:
        if error.retry_after is not None:  # jitter only spreads the return
            return error.retry_after + self._jitter.uniform(0.05, _FIRST_WAIT / 2)
        longest = _LONGEST_WAIT_TO_CONNECT if isinstance(error, UnreachableError) else _LONGEST_WAIT
        return min(_FIRST_WAIT * (1 << min(retries, 10)), longest) * self._jitter.uniform(0.5, 1)

    def _stop_if_never_lifted(self, error: RateLimitError, since: float) -> None:
        """Give up on a rate limit, which uses up no retries: for this case if others got through, else for the run."""
        if now() - max(since, self._last_success) + (error.retry_after or 0) > self._timeout:
            if self._last_success < since:
                raise FatalError(f"the rate limit does not lift within --eval-timeout={self._timeout:g}: {error}")
            raise error

    def _patience(self) -> float:
        """How much longer to wait for a server that has answered before, and so may be restarting."""
        return 0 if self._away_since is None else self._away_since + self._timeout - now()

    def _stop_if_gone(self, error: UnreachableError, failures: int) -> None:
        if self._away_since is not None:
            raise FatalError(f"the server did not come back within --eval-timeout={self._timeout:g}: {error}")
        if failures > min(self._retries, _RETRIES_BEFORE_FIRST_CONTACT):  # it is at another address
            raise FatalError(str(error))
