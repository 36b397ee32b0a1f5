"""The controller's channel to one worker."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from typing import Any

import execnet

from cutscore.fetching.fetcher import Deliver, Delivery
from cutscore.plugin.xdist.turnstile import Turnstile

Answer = bytes | tuple[str, str] | None
"""What was asked for, an error's cause and details, or None if the worker has gone."""


class Link:
    """Its callback runs in the thread that reads that worker, so it must never wait."""

    def __init__(
        self, channel: execnet.Channel, want: Callable[[Hashable, int, Deliver], None], turnstile: Turnstile
    ) -> None:
        self._channel, self._want, self._turnstile = channel, want, turnstile
        self.digest: str | None = None
        self.gone = False
        """Whether it takes no more questions."""
        self.questions: dict[int, Future[Answer]] = {}
        self._numbers = count()
        self._lock = threading.Lock()
        self._waits_to_leave = False
        turnstile.move(self, 0)
        channel.setcallback(self._receive, endmarker=("closed",))

    def ask(self, method: str, arguments: bytes) -> Future[Answer]:
        number = next(self._numbers)
        future: Future[Answer] = Future()
        with self._lock:
            if self.gone:
                future.set_result(None)
                return future
            self.questions[number] = future
        future.add_done_callback(lambda _: self._forget(number))  # also when its asker gives up
        try:
            self._channel.send(("question", number, method, arguments))
        except OSError:
            self._close()
        return future

    def _receive(self, message: tuple[Any, ...]) -> None:
        match message:
            case ("ready", digest):
                self.digest = digest
            case ("want", position):
                self._want(self, position, self._deliver)
            case ("stage", stage, True):
                self._turnstile.move(self, stage, lambda: self._deliver(Delivery()))
            case ("stage", stage, False):
                self._turnstile.move(self, stage)
                self._deliver(Delivery())
            case ("answer", number, answer):
                self._settle(number, answer)
            case ("leaving",):
                self._turnstile.move(self, None)
                with self._lock:
                    self.gone = self._waits_to_leave = True
                self._forget(None)
            case ("closed",):
                self._close()

    def _settle(self, number: int, answer: Answer) -> None:
        if future := self.questions.get(number):
            with suppress(InvalidStateError):
                future.set_result(answer)

    def _forget(self, number: int | None) -> None:
        with self._lock:
            if number is not None:
                del self.questions[number]
            if not self._waits_to_leave or self.questions:
                return
            self._waits_to_leave = False
        self._deliver(Delivery())

    def _close(self) -> None:
        with self._lock:
            self.gone, numbers = True, list(self.questions)
        for number in numbers:
            self._settle(number, None)

    def _deliver(self, delivery: Delivery) -> None:
        with suppress(OSError):  # the worker has crashed, and the reply is safe in the journal
            self._channel.send(("deliver", list(delivery.lines), delivery.tolerated, delivery.skip))
