"""An xdist worker's end of its channel to the controller. It needs no shared disk, no ini file and no key.

Worker to controller: ("ready", digest of its collection), ("stage", number, whether it waits), ("want", position),
("answer", question's number, bytes or an error's text).
Controller to worker: ("deliver", lines, tolerated), which also admits to a stage, and
("question", number, kind, detail).
"""

import hashlib
import json
import zlib
from queue import SimpleQueue
from typing import Any

import execnet
import pytest

from cutscore.core.escaping import printable
from cutscore.core.types import Response
from cutscore.fetching.fetcher import Delivery
from cutscore.plugin.cases.collecting import Collector
from cutscore.plugin.cases.memory import Slimmer
from cutscore.plugin.cases.parameters import parameter_of
from cutscore.plugin.cases.running import CaseRunner
from cutscore.plugin.config.recipe import Recipe
from cutscore.runs.codec import decode, fields_of
from cutscore.runs.lines import encode_line
from cutscore.runs.records import CaseKey


class Worker:
    def __init__(self, config: pytest.Config, channel: execnet.Channel, recipe_json: str) -> None:
        recipe = decode(Recipe, json.loads(recipe_json), "the controller's settings")
        self._channel = channel
        self._collector = Collector(config, recipe, alone=False)
        self._collection = b""
        self._stage: tuple[int, bool] | None = None
        self._inbox: SimpleQueue[Delivery] = SimpleQueue()
        config.pluginmanager.register(self._collector)
        config.pluginmanager.register(CaseRunner(self._fetch, recipe.case_min))
        config.pluginmanager.register(Slimmer(config))
        channel.setcallback(self._receive, endmarker=("deliver", [], False))

    # Before xdist's own message, so that the controller knows the plan when it hears that collection is over.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        content = json.dumps(self._collector.finish(session.items), default=fields_of).encode()
        self._collection = zlib.compress(content, 1)
        self._channel.send(("ready", hashlib.sha256(content).hexdigest()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        if not self._collector.stages:
            return
        stage = self._collector.stages[item], parameter_of(item) is not None
        if stage != self._stage:
            self._stage = stage
            self._request("stage", *stage)

    def _fetch(self, position: int) -> Delivery:
        return self._request("want", position)

    def _request(self, *message: object) -> Delivery:
        try:
            self._channel.send(message)
        except OSError:  # the controller is gone
            return Delivery(lines=())
        return self._inbox.get()

    def _receive(self, message: tuple[Any, ...]) -> None:
        match message:
            case ("deliver", lines, tolerated):
                self._inbox.put(Delivery(lines=lines, tolerated=tolerated))
            case ("question", number, kind, detail):
                try:
                    self._channel.send(("answer", number, self._answer(kind, detail)))
                except Exception as error:  # an exception here would close the channel
                    self._channel.send(("answer", number, printable(str(error))))

    def _answer(self, kind: str, detail: Any) -> bytes:
        if kind == "image":
            return self._collector.images[int(detail)].read()
        if kind == "scores":
            responses = decode(list[tuple[CaseKey, Response]], json.loads(detail), "the baseline's responses")
            return encode_line(self._collector.score(responses))
        return self._collection
