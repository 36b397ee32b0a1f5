"""Runs the chains of a run's cases on one event loop, ahead of the tests that want their replies.

Invariants: no chain runs twice; at most `concurrency` of them hold a slot to ask the model; none starts unless it lies
within `window` places after the case that some reader (a worker, or this process) last wanted, and in its stage; and a
reply is in the journal before anyone is told of it.
"""

import asyncio
import json
import threading
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from cutscore.fetching.chains import Chain, ChainResources
from cutscore.fetching.requests import Request
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.models.model import FatalError
from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.lines import encode_line

# A case's states. One that is open may be asked for ahead of its test; one on demand only when its test wants it; one
# that is held also when it is released.
_OPEN, _ON_DEMAND, _HELD, _RUNNING, _DONE = range(5)
_BATCH_REPLIES = 64
_BATCH_BYTES = 2**18
_CLOSING_SECONDS = 2
# In multiples of the concurrency. It counts those that have released their slot to wait for a tool or the judge.
_MOST_CHAINS = 8


@dataclass(frozen=True, kw_only=True, slots=True)
class ReplyBatch:
    """What a test gets when it asks for its case's reply."""

    lines: Sequence[bytes] = ()
    """The wanted reply as JSON, then those after it that have arrived. Empty if there is none to be had."""
    tolerated: bool = False
    """Whether the wanted reply is a failure within `--eval-max-errors`."""
    skip: str | None = None
    """Why this case has no reply although the session goes on."""


OnReplies = Callable[[ReplyBatch], None]


class Fetcher:
    """Asks for the cases' replies on a thread of its own, and hands each to the test that wants it.

    A case is known by its position in `requests`. `window` is how many cases it may ask ahead of a test, and it never
    asks ahead past one of `stage_starts`. A `held` case is not asked for until it is released or wanted.
    """

    def __init__(
        self,
        requests: Sequence[Request],
        resources: ChainResources,
        *,
        concurrency: int,
        window: int,
        max_errors: int,
        judge_concurrency: int = 0,
        stage_starts: Sequence[int] = (),
        held: Iterable[int] = (),
    ) -> None:
        self._keys = [request.key for request in requests]
        self._resources, self._journal = resources, resources.journal
        self._concurrency, self._window = concurrency, window
        self._most_chains = _MOST_CHAINS * max(concurrency, judge_concurrency)
        self._stage_ends = [*stage_starts, len(requests)]
        self._states = bytearray(map(self._first_state, requests))
        self._requests = {at: request for at, request in enumerate(requests) if self._states[at] != _DONE}
        self._unbatched = set(held)
        for position in self._unbatched & self._requests.keys():
            self._states[position] = _HELD
        self.fatal: str | None = None
        """Why the run could not go on asking, such as a refused key."""
        self.unasked: str | None = None
        """Why a case that a test wanted was not asked for, if that fails the run."""
        self._halted = False
        self._stopped: str | None = None
        self._to_judge: deque[int] = deque()
        self._dropped: dict[int, str] = {}
        self._positions: dict[Hashable, int] = {}
        self._waiting: defaultdict[int, list[OnReplies]] = defaultdict(list)
        self._judge_fields: dict[int, dict[str, Any]] = {}
        self._allowance = ErrorAllowance(max_errors)
        self._lock = threading.RLock()
        self._chains: dict[int, tuple[asyncio.Task[None], StopToken]] = {}
        self._slots_taken = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="cutscore-fetcher", daemon=True)
        self._thread.start()

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        """Ask for a case's reply. `deliver` gets it once, now or from the fetcher's thread. Never blocks."""
        with self._lock:
            self._positions[reader] = position
            if self._states[position] in (_ON_DEMAND, _HELD) and position not in self._dropped:
                self._states[position] = _OPEN
            self._waiting[position].append(deliver)
            self._wake()
        self._deliver_ready([position])

    def judge_later(self, position: int, request: Request, deliver: OnReplies) -> None:
        """Judge a response that a test's body has put in the journal. `deliver` gets it with its judgements."""
        with self._lock:
            self._requests[position], self._states[position] = request, _ON_DEMAND
            self._to_judge.append(position)
            self._waiting[position].append(deliver)
            self._wake()
        self._deliver_ready([position])

    def release(self, positions: Iterable[int]) -> None:
        """Let these held cases be asked for."""
        with self._lock:
            for position in positions:
                if self._states[position] == _HELD:
                    self._states[position] = _OPEN
            self._wake()

    def drop(self, positions: Sequence[int], reason: str) -> None:
        """These cases are not needed: ask no more for them, and have their tests skipped."""
        with self._lock:
            self._dropped |= dict.fromkeys(positions, reason)
            for position in positions:
                if self._states[position] != _RUNNING:
                    self._states[position] = _ON_DEMAND
        self._stop_chains(positions)

    def stop_asking(self, reason: str) -> None:
        """Ask no more. Calls in flight finish and are scored, and the other tests are skipped."""
        with self._lock:
            self._stopped = self._stopped or reason
        self._stop_chains(None)

    def halt(self, fatal: str | None = None) -> None:
        """As `stop_asking`, and end the session. After a fatal cause nothing is waited for."""
        with self._lock:
            self.fatal, self._halted = self.fatal or fatal, True
            if fatal and not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self._cancel)
        self.stop_asking("the session has ended")

    def counts(self) -> tuple[int, int, int]:
        """Cases that are done, those that are running, and all that are expected."""
        done, running = self._states.count(_DONE), self._states.count(_RUNNING)
        return done, running, done + running if self._stopped else len(self._states) - self._states.count(_ON_DEMAND)

    def wait_for_calls_in_flight(self) -> None:
        """Halts, and waits for them, since they are being paid for."""
        self.halt()
        if not self.fatal:
            asyncio.run_coroutine_threadsafe(self._chains_ended(), self._loop).result()

    def close(self) -> None:
        """Cancel whatever still runs, close the models, and end the thread."""
        self.halt()
        # A user's async function may block the loop or ignore its cancellation; the thread then ends with the process.
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._wind_down(), self._loop).result(_CLOSING_SECONDS)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            with self._lock:
                self._loop.close()

    def _first_state(self, request: Request) -> int:
        needs_more = request.criteria or self._resources.saved or request.key.benchmark in self._resources.contexts
        if not needs_more and self._journal.answered(request.key):
            return _DONE
        return _OPEN if request.ahead else _ON_DEMAND

    def _wake(self) -> None:
        if not self._stopped and self._slots_taken < self._concurrency:  # else the next chain to end starts more
            self._loop.call_soon_threadsafe(self._start_chains)

    def _stop_chains(self, positions: Sequence[int] | None) -> None:
        def stop_them() -> None:
            for position in self._chains.keys() & (self._chains if positions is None else positions):
                self._chains[position][1].stop()

        with self._lock:
            if threading.current_thread() is self._thread:
                stop_them()  # at once, before the call that is next in the queue starts
            elif not self._loop.is_closed():
                self._loop.call_soon_threadsafe(stop_them)
            waited_for = list(self._waiting)
        self._deliver_ready(waited_for)

    def _start_chains(self) -> None:
        with self._lock:
            while self._has_room() and (position := self._next_case()) >= 0:
                self._states[position] = _RUNNING
                self._slots_taken += 1
                stop_token = StopToken()
                self._chains[position] = self._loop.create_task(self._run(position, stop_token)), stop_token

    def _has_room(self) -> bool:
        return not self._stopped and self._slots_taken < self._concurrency and len(self._chains) < self._most_chains

    def _next_case(self) -> int:
        """The open case that some reader will want soonest, or -1."""
        if self._to_judge:
            return self._to_judge.popleft()
        best, reach = -1, self._window
        for start in self._positions.values():
            end = min(start + reach, self._stage_ends[bisect_right(self._stage_ends, start)])
            if (found := self._states.find(_OPEN, start, end)) >= 0:
                best, reach = found, found - start
        return best

    @contextmanager
    def _release_slot(self) -> Iterator[None]:
        self._slots_taken -= 1
        self._start_chains()
        try:
            yield
        finally:
            self._slots_taken += 1

    async def _run(self, position: int, stop_token: StopToken) -> None:
        state = _ON_DEMAND
        try:
            chain = Chain(self._requests.pop(position), self._resources, stop_token, self._release_slot)
            if judged := await chain.run():
                self._judge_fields[position] = judged
            state = _DONE
        except StoppedError:
            pass
        except FatalError as error:
            self.halt(str(error))
        except OSError as error:
            self.halt(f"cannot write to the run folder: {error}")
        except Exception as error:  # a test would wait for ever on a task that died unseen
            self.halt(f"the request for {self._keys[position]} raised {error!r}")
        finally:
            with self._lock:
                self._states[position] = state
                self._slots_taken -= 1
                del self._chains[position]
            self._start_chains()
            self._deliver_ready([position])

    def _deliver_ready(self, positions: Iterable[int]) -> None:
        for position in positions:
            with self._lock:
                batch = self._batch_for(position) if position in self._waiting else None
                callbacks = self._waiting.pop(position) if batch else []
            for deliver in callbacks:
                assert batch
                deliver(batch)

    def _batch_for(self, position: int) -> ReplyBatch | None:
        """None while its reader must wait."""
        if self._halted:
            return ReplyBatch()
        if position in self._dropped:
            return ReplyBatch(skip=self._dropped[position])
        if self._states[position] == _DONE:
            return self._replies_from(position)
        if self._stopped and self._states[position] != _RUNNING:
            self.unasked = self._stopped
            return ReplyBatch(skip=self._stopped)
        return None

    def _replies_from(self, position: int) -> ReplyBatch:
        lines = [self._line(position)]
        if not self._succeeded(position):
            return ReplyBatch(lines=lines, tolerated=self._allowance.tolerates(self._keys[position]))
        size = 0
        for later in range(position + 1, min(position + min(_BATCH_REPLIES, self._window // 4), len(self._keys))):
            if size > _BATCH_BYTES or later in self._unbatched or not self._succeeded(later):
                break
            lines.append(self._line(later))
            size += len(lines[-1])
        return ReplyBatch(lines=lines)

    def _succeeded(self, position: int) -> bool:
        done = self._states[position] == _DONE and self._journal.answered(self._keys[position])
        return done and "error" not in self._judge_fields.get(position, ())

    def _line(self, position: int) -> bytes:
        line = self._journal.line(self._keys[position])
        return encode_line(json.loads(line) | self._judge_fields[position]) if position in self._judge_fields else line

    def _cancel(self) -> None:
        for task, _ in self._chains.values():
            task.cancel()

    async def _chains_ended(self) -> None:
        if self._chains:
            await asyncio.wait([task for task, _ in self._chains.values()])

    async def _wind_down(self) -> None:
        self._cancel()
        await self._chains_ended()
        await self._resources.close()
