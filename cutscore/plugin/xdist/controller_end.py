"""The controller's end of its channels to xdist workers. `worker_end` lists the messages."""

import json
import tempfile
import threading
import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any

import execnet
import pytest

from cutscore.core.errors import InputError
from cutscore.core.types import Response, Score
from cutscore.fetching.fetcher import Delivery
from cutscore.plugin.cases.parameters import Collection
from cutscore.plugin.config.command_line import without_secrets
from cutscore.plugin.config.options import WORKER_INPUT
from cutscore.plugin.config.recipe import Recipe
from cutscore.plugin.config.settings import as_usage_error
from cutscore.plugin.controller.controller import Controller
from cutscore.plugin.xdist.turnstile import Turnstile
from cutscore.runs.codec import decode, fields_of
from cutscore.runs.lines import encode_line
from cutscore.runs.records import CaseKey


class Link:
    """One worker. Its callback runs in the thread that reads that worker, so it must never wait."""

    def __init__(self, channel: execnet.Channel, controller: Controller, turnstile: Turnstile) -> None:
        self._channel, self._controller, self._turnstile = channel, controller, turnstile
        turnstile.move(self, 0)
        self.digest: str | None = None
        self._numbers = count()
        self._questions: dict[int, Future[bytes | str | None]] = {}
        channel.setcallback(self._receive, endmarker=("closed",))

    def ask(self, kind: str, detail: object) -> bytes | None:
        """None if the worker has gone."""
        number = next(self._numbers)
        future: Future[bytes | str | None] = Future()
        self._questions[number] = future
        try:
            self._channel.send(("question", number, kind, detail))
        except OSError:
            return None
        if isinstance(answer := future.result(), str):
            raise InputError(answer)
        return answer

    def _receive(self, message: tuple[Any, ...]) -> None:
        match message:
            case ("ready", digest):
                self.digest = digest
            case ("want", position) if self._controller.fetcher:
                self._controller.fetcher.want(self, position, self._deliver)
            case ("want", _):
                self._deliver(Delivery(lines=()))
            case ("stage", stage, True):
                self._turnstile.move(self, stage, lambda: self._deliver(Delivery(lines=())))
            case ("stage", stage, False):
                self._turnstile.move(self, stage)
                self._deliver(Delivery(lines=()))
            case ("answer", number, content):
                self._questions.pop(number).set_result(content)
            case ("closed",):
                self.digest = None
                while self._questions:
                    self._questions.popitem()[1].set_result(None)

    def _deliver(self, delivery: Delivery) -> None:
        with suppress(OSError):  # the worker has crashed, and the reply is safe in the journal
            self._channel.send(("deliver", list(delivery.lines), delivery.tolerated))


class Distributor:
    def __init__(self, config: pytest.Config, controller: Controller, recipe: Recipe) -> None:
        self._controller = controller
        self._recipe_json = json.dumps(recipe, default=fields_of)
        self._links: dict[object, Link] = {}
        self._turnstile = Turnstile()
        self._digest: str | None = None
        self._collected = 0
        # Each image crosses once, and waits for its other cases on disk and not in memory.
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the config
        config.add_cleanup(self._spool.close)
        self._spool_lock = threading.Lock()
        self._image_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        self._spans: dict[int, tuple[int, int]] = {}
        # xdist sends the command line to every worker.
        given = config.invocation_params
        config.invocation_params = pytest.Config.InvocationParams(
            args=without_secrets(given.args), plugins=given.plugins, dir=given.dir
        )

    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        self._links[node] = Link(channel, self._controller, self._turnstile)
        node.workerinput[WORKER_INPUT] = (channel, self._recipe_json)
        node.workerinput["mainargv"] = without_secrets(node.workerinput["mainargv"])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        self._controller.preload_client()  # while the workers start

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        link = self._links[node]
        self._digest = self._digest or link.digest
        self._collected += 1
        with as_usage_error():
            if link.digest is None or link.digest != self._digest:
                raise InputError(
                    f"worker {node.gateway.id} did not build the same examples as the others. Each needs the same "
                    "cutscore and data, and examples() must give the same examples every time."
                )
            if self._collected == node.workerinput["workercount"]:  # xdist now starts the tests
                content = json.loads(zlib.decompress(self._ask_any_worker("collection")))
                collection = decode(Collection, content, "a worker's collection")
                self._controller.begin(collection, self._read_image, self._score, alone=False)

    def pytest_testnodedown(self, node: Any) -> None:
        self._turnstile.move(self._links[node], None)

    def pytest_handlecrashitem(self, crashitem: str) -> None:
        self._controller.faults.append(f"a worker crashed while running {crashitem}")

    def _read_image(self, number: int) -> bytes:
        with self._image_locks[number]:
            if number not in self._spans:
                content = self._ask_any_worker("image", number)
                with self._spool_lock:
                    self._spans[number] = self._spool.seek(0, 2), self._spool.write(content)
                return content
        offset, length = self._spans[number]
        with self._spool_lock:
            self._spool.seek(offset)
            return self._spool.read(length)

    def _score(self, responses: Sequence[tuple[CaseKey, Response]]) -> Sequence[Score]:
        return decode(
            list[Score], json.loads(self._ask_any_worker("scores", encode_line(responses))), "a worker's scores"
        )

    def _ask_any_worker(self, kind: str, detail: object = None) -> bytes:
        for link in list(self._links.values()):
            if link.digest == self._digest and (content := link.ask(kind, detail)) is not None:
                return content
        raise OSError("no worker is left to send it")
