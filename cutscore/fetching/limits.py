"""What a call waits for, and what ends the asking: the brake, the limit in flight, the rate and the budget."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from cutscore.core.types import Usage
from cutscore.models.model import AttemptError, RateLimitError
from cutscore.runs.spending import Price, cost_of

NEVER = -math.inf


def now() -> float:
    return asyncio.get_running_loop().time()


class StoppedError(AttemptError):
    """The call was not made, or not made again, because its case's brake was pulled."""

    def __init__(self) -> None:
        super().__init__("the run stopped asking before this request succeeded")


class Brake:
    """The one way to stop asking. Once it is pulled, its case starts no attempt, and one that has started lands."""

    def __init__(self) -> None:
        self._pulled = asyncio.Event()

    def pull(self) -> None:
        self._pulled.set()

    def check(self) -> None:
        if self._pulled.is_set():
            raise StoppedError

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._pulled.wait()
        self.check()


class Throttle:
    """A limit on attempts in flight that halves at a rate limit and grows back with each success."""

    def __init__(self, most: int, longest_pause: float) -> None:
        self._most, self._longest_pause = most, longest_pause
        self._limit = float(most)
        self._in_flight = 0
        self._eased_at = self._paused_until = NEVER
        self._queue: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def place(self, brake: Brake) -> AsyncIterator[None]:
        await self._enter()
        try:
            while (pause := self._paused_until - now()) > 0:
                await brake.sleep(pause)
            started = now()
            yield
            self._limit = min(self._limit + 0.25, self._most)
        except RateLimitError as error:
            self._paused_until = max(self._paused_until, now() + min(error.retry_after or 0, self._longest_pause))
            if started >= self._eased_at:  # one burst of refusals is one signal
                self._limit, self._eased_at = max(self._limit / 2, 1), now()
            raise
        finally:  # awaits nothing, so that a cancellation cannot take a response that has arrived
            self._leave()

    async def _enter(self) -> None:
        self._queue.append(turn := asyncio.get_running_loop().create_future())
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._leave()
            raise

    def _leave(self) -> None:
        self._in_flight -= 1
        self._admit()

    def _admit(self) -> None:
        while self._queue and self._in_flight < int(self._limit):
            if not (turn := self._queue.popleft()).cancelled():
                self._in_flight += 1
                turn.set_result(None)


class Pace:
    """Spaces the starts of attempts evenly. Time that goes unused is not made up for."""

    def __init__(self, per_minute: float) -> None:
        self._gap, self._last = 60 / per_minute, NEVER
        self._turn = asyncio.Lock()

    async def wait(self, brake: Brake) -> None:
        async with self._turn:
            await brake.sleep(max(self._last + self._gap - now(), 0))
            self._last = now()


class Budget:
    """What model and judge may cost together, in one attempt of one shard."""

    def __init__(self, most: float, on_spent: Callable[[str], None]) -> None:
        self._most, self._on_spent = most, on_spent
        self.spent = 0.0
        self.blind: str | None = None
        """Why the cost is unknown, which fails the run however far it got."""

    def charge(self, who: str, usage: Usage | None, price: Price | None) -> None:
        if (cost := cost_of(usage, price)) is None:
            lack = f"reports no cost, and has no {price_option(who)}" if usage else "reports no usage"
            self.blind = self.blind or f"--eval-max-cost cannot be kept: the {who} {lack}"
            self._on_spent(self.blind)
            return
        self.spent += cost
        if self.spent >= self._most * (1 - 1e-9):
            self._on_spent(f"the cost reached --eval-max-cost={self._most:g}")


def price_option(who: str) -> str:
    return "--eval-price" if who == "model" else f"--eval-{who}-price"
