"""Runs the chains of a run's cases on one event loop, ahead of the tests that want their replies.

Invariants: no chain runs twice; at most `concurrency` of them hold a slot to ask the model; and a reply is in the
journal before anyone is told of it.
"""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from cutscore.fetching.case_queue import DONE, HELD, ON_DEMAND, OPEN, RUNNING, CaseQueue
from cutscore.fetching.chains import Chain, ChainResources, Judged
from cutscore.fetching.requests import Request
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.models.model import FatalError
from cutscore.runs.records import Reply

_BATCH_REPLIES = 64
_BATCH_BYTES = 2**18
_CLOSING_SECONDS = 2
# In multiples of the concurrency. It counts those that have released their slot to wait for a tool or the judge.
_MOST_CHAINS = 8


@dataclass(frozen=True, kw_only=True, slots=True)
class ReplyBatch:
    """What a test gets when it asks for its case's reply."""

    replies: Sequence[Reply] = ()
    """The wanted reply, then those after it that have arrived."""
    skip: str | None = None
    """Why this case is not to be run."""
    tolerated: bool = False
    """Whether its error is within `--eval-max-errors`."""
    is_covered: bool = False
    """Whether a gate answers for its failed assert."""
    rechecks: bool = False
    """Whether a failure may be rechecked; and after one, whether to try again."""
    broken: str | None = None
    """Why its test fails after all, if the example is broken and that fails a gate."""
    is_busy: bool = False
    """For a worker that has run its last test, whether the run may still make requests."""


SESSION_ENDED = ReplyBatch(skip="cutscore stopped the run")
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
        judge_concurrency: int = 0,
        stage_starts: Sequence[int] = (),
        held: Iterable[int] = (),
    ) -> None:
        self._keys = [request.key for request in requests]
        self._resources, self._journal = resources, resources.journal
        self._concurrency, self._most_chains = concurrency, _MOST_CHAINS * max(concurrency, judge_concurrency)
        self._queue = CaseQueue(map(self._first_state, requests), window, stage_starts)
        self._states = self._queue.states
        self._requests = {at: request for at, request in enumerate(requests) if self._states[at] != DONE}
        self._unbatched = set(held)
        for position in self._unbatched & self._requests.keys():
            self._states[position] = HELD
        self.fatal: str | None = None
        """Why the run could not go on asking, such as a refused key."""
        self.unasked: str | None = None
        """Why a case that a test wanted was not asked for, if that fails the run."""
        self._halted = False
        self._stopped: str | None = None
        self._waiting: defaultdict[int, list[OnReplies]] = defaultdict(list)
        self._judged: dict[int, Judged] = {}
        self._lock = threading.RLock()
        self._chains: dict[int, tuple[asyncio.Task[None], StopToken]] = {}
        self._slots_taken = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="cutscore-fetcher", daemon=True)
        self._thread.start()

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        """Ask for a case's reply. `deliver` gets it once, now or from the fetcher's thread. Never blocks."""
        with self._lock:
            self._queue.places[reader] = position
            if self._states[position] in (ON_DEMAND, HELD):
                self._states[position] = OPEN
            self._waiting[position].append(deliver)
            self._wake()
        self._deliver_ready([position])

    def judge_later(self, position: int, request: Request, deliver: OnReplies) -> None:
        """Judge a response that a test's body has put in the journal. `deliver` gets it with its judgements."""
        with self._lock:
            self._requests[position], self._states[position] = request, ON_DEMAND
            self._queue.urgent.append(position)
            self._waiting[position].append(deliver)
            self._wake()
        self._deliver_ready([position])

    def release(self, positions: Iterable[int]) -> None:
        """Let these held cases be asked for."""
        with self._lock:
            for position in positions:
                if self._states[position] == HELD:
                    self._states[position] = OPEN
            self._wake()

    def drop(self, positions: Sequence[int]) -> None:
        """Ask no more for these cases, which no test will want."""
        with self._lock:
            for position in positions:
                if self._states[position] != RUNNING:
                    self._states[position] = ON_DEMAND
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
        done, running = self._states.count(DONE), self._states.count(RUNNING)
        return done, running, done + running if self._stopped else len(self._states) - self._states.count(ON_DEMAND)

    def wait_for_calls_in_flight(self) -> None:
        """Halt, and wait for the calls in flight, since they are being paid for."""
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
        needs_more = request.criteria or self._resources.saved
        if not needs_more and self._journal.answered(request.key) and request.key not in self._journal.masked:
            return DONE
        return OPEN if request.ahead else ON_DEMAND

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
            while self._has_room() and (position := self._queue.next_case()) is not None:
                self._states[position] = RUNNING
                self._slots_taken += 1
                stop_token = StopToken()
                self._chains[position] = self._loop.create_task(self._run(position, stop_token)), stop_token

    def _has_room(self) -> bool:
        return not self._stopped and self._slots_taken < self._concurrency and len(self._chains) < self._most_chains

    @contextmanager
    def _release_slot(self) -> Iterator[None]:
        self._slots_taken -= 1
        self._start_chains()
        try:
            yield
        finally:
            self._slots_taken += 1

    async def _run(self, position: int, stop_token: StopToken) -> None:
        state = ON_DEMAND
        try:
            chain = Chain(self._requests.pop(position), self._resources, stop_token, self._release_slot)
            if judged := await chain.run():
                self._judged[position] = judged
            state = DONE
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
                if position not in self._waiting or not (batch := self._batch_for(position)):
                    continue
                callbacks = self._waiting.pop(position)
            for deliver in callbacks:
                deliver(batch)

    def _batch_for(self, position: int) -> ReplyBatch | None:
        """The answer to whoever wants this case, or None while they must wait."""
        if self._halted:
            return SESSION_ENDED
        if self._states[position] == DONE:
            return self._replies_from(position)
        if self._stopped and self._states[position] != RUNNING:
            self.unasked = self._stopped
            return ReplyBatch(skip=self._stopped)
        return None

    def _replies_from(self, position: int) -> ReplyBatch:
        replies = [self._reply(position)]
        end, size = min(position + min(_BATCH_REPLIES, self._queue.window // 4), len(self._keys)), 0
        for later in range(position + 1, end):
            if size > _BATCH_BYTES or later in self._unbatched or self._states[later] != DONE:
                break
            replies.append(self._reply(later))
            size += self._journal.size(self._keys[later])
        return ReplyBatch(replies=replies)

    def _reply(self, position: int) -> Reply:
        reply = self._resources.reply(self._keys[position])
        return self._judged[position].added_to(reply) if position in self._judged else reply

    def _cancel(self) -> None:
        for task, _ in self._chains.values():
            task.cancel()

    async def _chains_ended(self) -> None:
        if self._chains:
            await asyncio.wait([task for task, _ in self._chains.values()])

    async def _wind_down(self) -> None:
        self._cancel()
        await self._chains_ended()
        for caller in filter(None, (self._resources.model, self._resources.judge)):
            await caller.close()
