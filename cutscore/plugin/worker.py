"""An xdist worker's end of its channel to the controller. It needs no shared disk, no ini file and no key.

Worker to controller: ("ready", digest of its collection), ("want", position), ("answer", question's number, bytes).
Controller to worker: ("deliver", lines, tolerated), ("question", number, None for the collection or an image's number).
"""

import hashlib
import json
import zlib
from queue import SimpleQueue
from typing import Any

import execnet
import pytest

from cutscore.fixtures.fetcher import Delivery
from cutscore.plugin.collecting import Collector
from cutscore.plugin.recipe import Recipe
from cutscore.plugin.running import CaseRunner
from cutscore.plugin.slimming import Slimmer
from cutscore.runs.codec import decode, fields_of


class Worker:
    def __init__(self, config: pytest.Config, channel: execnet.Channel, recipe_json: str) -> None:
        recipe = decode(Recipe, json.loads(recipe_json), "the controller's settings")
        self._channel = channel
        self._collector = Collector(config, recipe)
        self._collection = b""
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

    def _fetch(self, position: int) -> Delivery:
        try:
            self._channel.send(("want", position))
        except OSError:  # the controller is gone
            return Delivery(lines=())
        return self._inbox.get()

    def _receive(self, message: tuple[Any, ...]) -> None:
        match message:
            case ("deliver", lines, tolerated):
                self._inbox.put(Delivery(lines=lines, tolerated=tolerated))
            case ("question", number, None):
                self._channel.send(("answer", number, self._collection))
            case ("question", number, image):
                try:
                    self._channel.send(("answer", number, self._collector.images[image].read()))
                except Exception as error:  # an exception here would close the channel
                    self._channel.send(("answer", number, ascii(error)))
