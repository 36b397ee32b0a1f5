"""How the fetcher tells a case to make no more requests."""

import asyncio
from contextlib import suppress


class StoppedError(Exception):
    """A request was not made, or not made again, because its case was told to stop."""

    def __init__(self) -> None:
        super().__init__("the run stopped asking before this request succeeded")


class StopToken:
    """Tells one case to stop. After `stop` it starts no attempt, and an attempt that has started runs to its end."""

    def __init__(self) -> None:
        self._stopped = asyncio.Event()

    def stop(self) -> None:
        self._stopped.set()

    def raise_if_stopped(self) -> None:
        if self._stopped.is_set():
            raise StoppedError

    async def sleep(self, seconds: float) -> None:
        """Wait, but raise `StoppedError` as soon as the case is told to stop."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopped.wait()
        self.raise_if_stopped()
