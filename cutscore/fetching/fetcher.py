"""Makes every request of a run, ahead of the tests that want the responses.

Invariants: at most `concurrency` cases are in flight; none is asked for twice; none is asked for unless it lies within
`window` places after the case that some reader (a worker, or this process) last wanted, and in its stage; and a
reply is in the journal before anyone is told of it.
"""

import asyncio
import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cutscore.fetching.requests import Request
from cutscore.fetching.responders import Responder
from cutscore.models.model import FatalError
from cutscore.runs.journal import Journal

_OPEN, _ON_DEMAND, _IN_FLIGHT, _DONE = range(4)
_BATCH_REPLIES = 64
_BATCH_BYTES = 2**18
_CLOSING_SECONDS = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class Delivery:
    lines: Sequence[bytes]
    """The wanted reply as JSON, then those after it that have arrived. Empty if the run has stopped."""
    tolerated: bool = False
    """Whether the wanted reply is a failure within `--eval-max-errors`."""


class Fetcher:
    def __init__(
        self,
        requests: list[Request],
        responder: Responder,
        journal: Journal,
        *,
        concurrency: int,
        window: int,
        max_errors: int,
        stage_starts: Sequence[int] = (),
    ) -> None:
        self._requests, self._responder, self._journal = requests, responder, journal
        self._concurrency, self._window, self._max_errors = concurrency, window, max_errors
        self._states = bytearray(
            _DONE if journal.answered(request.key) else _OPEN if request.ahead else _ON_DEMAND for request in requests
        )
        self._stage_ends = [*stage_starts, len(requests)]
        self.fatal: str | None = None
        self._stopped = False
        self._positions: dict[Hashable, int] = {}
        self._waiting: defaultdict[int, list[Callable[[Delivery], None]]] = defaultdict(list)
        self._tolerated: set[int] = set()
        self._lock = threading.RLock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="cutscore-fetcher", daemon=True)
        self._thread.start()

    def want(self, reader: Hashable, position: int, deliver: Callable[[Delivery], None]) -> None:
        """Call `deliver` once, now or from the fetcher's thread. Never blocks."""
        with self._lock:
            self._positions[reader] = position
            if self._states[position] == _ON_DEMAND:
                self._states[position] = _OPEN
            ready = self._stopped or self._states[position] == _DONE
            if not ready:
                self._waiting[position].append(deliver)
            if not self._stopped:
                self._loop.call_soon_threadsafe(self._fill)
        if ready:
            deliver(self._delivery(position))

    def counts(self) -> tuple[int, int, int]:
        """Replies that have arrived, those in flight, and all that are expected."""
        states = self._states
        return states.count(_DONE), states.count(_IN_FLIGHT), len(states) - states.count(_ON_DEMAND)

    def stop(self, fatal: str | None = None) -> None:
        """Spend nothing more, and release every reader."""
        with self._lock:
            self.fatal = self.fatal or fatal
            if self._stopped:
                return
            self._stopped = True
            waiting, self._waiting = self._waiting, defaultdict(list)
            self._loop.call_soon_threadsafe(self._cancel)
        for callbacks in waiting.values():
            for deliver in callbacks:
                deliver(Delivery(lines=()))

    def close(self) -> None:
        self.stop()
        # A user's async function may block the loop or ignore its cancellation; the thread then ends with the process.
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._wind_down(), self._loop).result(_CLOSING_SECONDS)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _fill(self) -> None:
        with self._lock:
            while not self._stopped and len(self._tasks) < self._concurrency and (position := self._next()) >= 0:
                self._states[position] = _IN_FLIGHT
                self._tasks.add(self._loop.create_task(self._fetch(position)))

    def _next(self) -> int:
        """The open case that some reader will want soonest, or -1."""
        best, reach = -1, self._window
        for start in self._positions.values():
            end = min(start + reach, self._stage_ends[bisect_right(self._stage_ends, start)])
            if (found := self._states.find(_OPEN, start, end)) >= 0:
                best, reach = found, found - start
        return best

    async def _fetch(self, position: int) -> None:
        try:
            self._journal.add(await self._responder.reply(self._requests[position]))
        except FatalError as error:
            self.stop(str(error))
        except OSError as error:
            self.stop(f"cannot write to the run folder: {error}")
        except Exception as error:  # a test would wait for ever on a task that died unseen
            self.stop(f"the request for {self._requests[position].key} raised {error!r}")
        else:
            self._requests[position] = replace(self._requests[position], messages=())  # frees the prompt
            with self._lock:
                self._states[position] = _DONE
                callbacks = self._waiting.pop(position, [])
            for deliver in callbacks:
                deliver(self._delivery(position))
        finally:
            self._tasks.discard(asyncio.current_task())
            self._fill()

    def _delivery(self, position: int) -> Delivery:
        if self._stopped:
            return Delivery(lines=())
        key = self._requests[position].key
        lines = [self._journal.line(key)]
        if not self._journal.answered(key):
            with self._lock:
                if len(self._tolerated) < self._max_errors:
                    self._tolerated.add(position)
                return Delivery(lines=lines, tolerated=position in self._tolerated)
        size = 0
        for request in self._requests[position + 1 : position + min(_BATCH_REPLIES, self._window // 4)]:
            if size > _BATCH_BYTES or not self._journal.answered(request.key):
                break
            lines.append(self._journal.line(request.key))
            size += len(lines[-1])
        return Delivery(lines=lines)

    def _cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _wind_down(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._responder.close()
