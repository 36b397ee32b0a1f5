"""The controller's end of its channels to xdist workers. `worker_end` lists the messages."""

import json
import zlib
from typing import Any

import pytest

from cutscore.core.errors import InputError
from cutscore.plugin.cases.parameters import Collection
from cutscore.plugin.config.command_line import without_secrets
from cutscore.plugin.config.options import WORKER_INPUT
from cutscore.plugin.config.recipe import Recipe
from cutscore.plugin.config.settings import as_usage_error
from cutscore.plugin.controller.controller import Controller
from cutscore.plugin.xdist.link import Link
from cutscore.plugin.xdist.turnstile import Turnstile
from cutscore.plugin.xdist.workers_code import WorkersCode
from cutscore.runs.codec import decode
from cutscore.runs.lines import encode_line


class Distributor:
    def __init__(self, config: pytest.Config, controller: Controller, recipe: Recipe) -> None:
        if recipe.stop_seed is not None and config.getoption("dist") != "load":
            raise pytest.UsageError("--eval-stop-early needs the cases handed out in order: use --dist=load")
        self._controller = controller
        self._recipe_json = encode_line(recipe).decode()
        self._links: dict[object, Link] = {}
        self._turnstile = Turnstile()
        self._code = WorkersCode()
        config.add_cleanup(self._code.close)
        self._digest: str | None = None
        self._collected = 0
        # xdist sends the command line to every worker.
        given = config.invocation_params
        config.invocation_params = pytest.Config.InvocationParams(
            args=without_secrets(given.args), plugins=given.plugins, dir=given.dir
        )

    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        self._links[node] = Link(channel, self._controller.want, self._turnstile)
        node.workerinput[WORKER_INPUT] = (channel, self._recipe_json)
        node.workerinput["mainargv"] = without_secrets(node.workerinput["mainargv"])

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
            self._code.links.append(link)
            if self._collected == node.workerinput["workercount"]:  # xdist now starts the tests
                content = json.loads(zlib.decompress(self._code.ask("collection")))
                self._controller.begin(decode(Collection, content, "a worker's collection"), self._code, alone=False)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._turnstile.move(self._links[node], None)
        output = getattr(node, "workeroutput", {})
        if error or output.get("shouldfail") or output.get("shouldstop") or output.get("exitstatus") not in (0, 1):
            self._controller.note_lost_worker()

    def pytest_handlecrashitem(self, crashitem: str) -> None:
        self._controller.note_lost_worker(f"a worker crashed while running {crashitem}")
