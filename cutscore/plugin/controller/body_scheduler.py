"""Decides which process runs each body of the tests with `concurrent=True`, and when.

Invariants: no body starts twice unless its item asks twice; at most `concurrency` run at once over all processes; a
body runs only in a host, which is a process that has that test's fixtures set up; and a host leaves only once its
bodies have ended.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Protocol

from cutscore.fetching.fetcher import SESSION_ENDED, OnReplies, ReplyBatch


class TestProcess(Hashable, Protocol):
    """A process that runs pytest's items: a worker, or without xdist the controller's own."""

    def start_body(self, position: int) -> Future[ReplyBatch]:
        """Start the case's body. The future gives its reply, or raises if the process has gone."""


class BodyScheduler:
    """Starts concurrent bodies in processes that have their fixtures. Its methods never block, in any thread."""

    def __init__(
        self, tests: Mapping[int, str], concurrency: int, on_end: Callable[[int, Future[ReplyBatch]], ReplyBatch]
    ) -> None:
        """`tests` has the function of each case. `on_end` saves a body's reply, and returns it for its item."""
        self._tests, self._concurrency, self._on_end = tests, concurrency, on_end
        self._ready: defaultdict[str, dict[int, None]] = defaultdict(dict)
        self._started: set[int] = set()
        self._asked_for: set[int] = set()
        self._running: Counter[TestProcess] = Counter()
        self._ended: dict[int, ReplyBatch] = {}
        self._hosts: dict[TestProcess, str] = {}
        self._waiting: dict[int, tuple[TestProcess, OnReplies]] = {}
        self._leaving: dict[TestProcess, OnReplies] = {}
        self._halted = False
        self._lock = threading.RLock()

    def release(self, positions: Iterable[int]) -> None:
        """Let these bodies start ahead of their items."""
        with self._lock:
            for position in positions:
                if position in self._tests and position not in self._started:
                    self._ready[self._tests[position]][position] = None
            self._advance()

    def drop(self, positions: Iterable[int]) -> None:
        with self._lock:
            for position in positions:
                self._ready[self._tests.get(position, "")].pop(position, None)

    def host(self, process: TestProcess, position: int, deliver: OnReplies) -> None:
        """The process has that case's fixtures set up, and waits for its body. It may be given the test's others."""
        with self._lock:
            if position in self._asked_for:  # a plugin runs the item again, after an error
                self._started.discard(position)
            self._asked_for.add(position)
            self._hosts[process] = self._tests[position]
            self._waiting[position] = process, deliver
            self._advance()

    def leave(self, process: TestProcess, deliver: OnReplies) -> None:
        """Give the process no more bodies. `deliver` is called once those that it has have ended."""
        with self._lock:
            self._hosts.pop(process, None)
            self._leaving[process] = deliver
            self._advance()

    def halt(self) -> None:
        """Start no more bodies."""
        with self._lock:
            self._halted = True
            self._advance()

    def _advance(self) -> None:
        for position, (_, deliver) in list(self._waiting.items()):
            if position in self._ended or (self._halted and position not in self._started):
                del self._waiting[position]
                deliver(self._ended.pop(position, SESSION_ENDED))
        for process in [process for process in self._leaving if not self._running[process]]:
            self._leaving.pop(process)(ReplyBatch())
        while not self._halted and self._running.total() < self._concurrency and (choice := self._next_body()):
            process, position = choice
            self._ready[self._tests[position]].pop(position, None)
            self._started.add(position)
            self._running[process] += 1
            process.start_body(position).add_done_callback(partial(self._end, process, position))

    def _next_body(self) -> tuple[TestProcess, int] | None:
        """One that an item waits for, or else the next in order, on the host that has the fewest."""
        for position, (process, _) in self._waiting.items():
            if position not in self._started:
                return process, position
        hosts = [process for process, test in self._hosts.items() if self._ready[test]]
        if not hosts:
            return None
        process = min(hosts, key=self._running.__getitem__)
        return process, next(iter(self._ready[self._hosts[process]]))

    def _end(self, process: TestProcess, position: int, future: Future[ReplyBatch]) -> None:
        answer = self._on_end(position, future)
        with self._lock:
            if future.exception():
                self._hosts.pop(process, None)
            self._running[process] -= 1
            self._ended[position] = answer
            self._advance()
