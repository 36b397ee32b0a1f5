"""What an attempt waits for before it starts: a place among those in flight, and its turn under `--eval-rpm`."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cutscore.fetching.stop_token import StopToken
from cutscore.models.model import RateLimitError

NEVER = -math.inf


def now() -> float:
    """The event loop's clock."""
    return asyncio.get_running_loop().time()


class Throttle:
    """A limit on attempts in flight that halves at a rate limit and grows back with each success."""

    def __init__(self, most: int, longest_pause: float) -> None:
        self._most, self._longest_pause = most, longest_pause
        self._limit = float(most)
        self._places, self._place_count = asyncio.Semaphore(most), most
        """The count is of places both free and taken. It follows the limit as they change hands."""
        self._eased_at = self._paused_until = NEVER

    @asynccontextmanager
    async def place(self, stop_token: StopToken) -> AsyncIterator[None]:
        """Wait for a place and hold it for one attempt, whose outcome moves the limit."""
        await self._places.acquire()
        while self._place_count > int(self._limit):  # this one lay free while the limit fell, so it is given up
            self._place_count -= 1
            await self._places.acquire()
        try:
            while (pause := self._paused_until - now()) > 0:
                await stop_token.sleep(pause)
            started = now()
            yield
            self._limit = min(self._limit + 0.25, self._most)
        except RateLimitError as error:
            self._paused_until = max(self._paused_until, now() + min(error.retry_after or 0, self._longest_pause))
            if started >= self._eased_at:  # one burst of refusals is one signal
                self._limit, self._eased_at = max(self._limit / 2, 1), now()
            raise
        finally:  # awaits nothing, so that a cancellation cannot take a response that has arrived
            self._place_count -= 1
            while self._place_count < int(self._limit):
                self._place_count += 1
                self._places.release()


class Pace:
    """Keeps to `--eval-rpm` by spacing the starts of attempts evenly. Time that goes unused is not made up for."""

    def __init__(self, per_minute: float) -> None:
        self._gap, self._last = 60 / per_minute, NEVER
        self._turn = asyncio.Lock()

    async def wait(self, stop_token: StopToken) -> None:
        async with self._turn:
            await stop_token.sleep(max(self._last + self._gap - now(), 0))
            self._last = now()
