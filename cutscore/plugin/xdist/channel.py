"""The controller's channel to one worker."""

import json
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from typing import Any

import execnet

from cutscore.fetching.fetcher import ReplyBatch
from cutscore.plugin.controller.controller import Controller
from cutscore.plugin.messages import Question
from cutscore.plugin.xdist.stage_barrier import StageBarrier
from cutscore.runs.codec import decode
from cutscore.runs.lines import encode_line

WorkerAnswer = bytes | tuple[str, str] | None
"""What was asked for, an error's cause and details, or None if the worker has gone."""


class WorkerChannel:
    """Answers one worker's requests, and puts the controller's questions to it.

    `_receive` runs in the thread that reads that worker, so it must never wait.
    """

    def __init__(
        self, channel: execnet.Channel, controller: Controller, barrier: StageBarrier, is_busy: Callable[[], bool]
    ) -> None:
        self._channel, self._controller, self._barrier, self._is_busy = channel, controller, barrier, is_busy
        self.digest: str | None = None
        self.gone = False
        """Whether it takes no more questions."""
        self.questions: dict[int, Future[WorkerAnswer]] = {}
        self.variables: list[tuple[str, Mapping[str, str]]] = []
        """What its fixtures have set, and for which role."""
        self.reports_read = 0
        self.reports_due = math.inf
        """How many it made in all, once it has run its last test. They come by another channel, and may lag."""
        self._numbers = count()
        self._lock = threading.Lock()
        self._waits_to_leave = False
        barrier.move(self, 0)
        channel.setcallback(self._receive, endmarker=("closed",))

    def start_body(self, position: int) -> Future[ReplyBatch]:
        """Have the worker run the body of a concurrent test's case."""
        ended: Future[ReplyBatch] = Future()

        def settle(answer: WorkerAnswer) -> None:
            if isinstance(answer, bytes):
                ended.set_result(decode(ReplyBatch, json.loads(answer), "a worker's reply"))
            else:
                ended.set_exception(RuntimeError(answer[0] if answer else "the worker that ran its body has gone"))

        self.ask("body", encode_line([position])).add_done_callback(lambda future: settle(future.result()))
        return ended

    def ask(self, method: str, arguments: bytes) -> Future[WorkerAnswer]:
        """Put a question to the worker. `arguments` is a JSON list."""
        number = next(self._numbers)
        future: Future[WorkerAnswer] = Future()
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
            case ("ask", question, position):
                self._controller.serve(self, Question(question), position, self._deliver)
            case ("stage", stage, True):
                self._barrier.move(self, stage, lambda: self._deliver(ReplyBatch()))
            case ("stage", stage, False):
                self._barrier.move(self, stage)
                self._deliver(ReplyBatch())
            case ("variables", role, variables):
                self.variables.append((role, variables))
                self._controller.set_variables(role, variables)
                self._deliver(ReplyBatch())
            case ("stop", cause):
                self._controller.stop(cause)
                self._deliver(ReplyBatch())
            case ("idle", reports):
                self._barrier.move(self, None)
                self.reports_due = reports
                self._deliver(ReplyBatch(is_busy=self._is_busy()))
            case ("answer", number, answer):
                self._settle(number, answer)
            case ("leaving",):
                self._barrier.move(self, None)
                with self._lock:
                    self.gone = self._waits_to_leave = True
                self._forget(None)
            case ("closed",):
                self._close()

    def _settle(self, number: int, answer: WorkerAnswer) -> None:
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
        self._deliver(ReplyBatch())

    def _close(self) -> None:
        with self._lock:
            self.gone, numbers = True, list(self.questions)
        for number in numbers:
            self._settle(number, None)

    def _deliver(self, delivery: ReplyBatch) -> None:
        with suppress(OSError):  # the worker has crashed, and the reply is safe in the journal
            self._channel.send(("deliver", encode_line(delivery)))
