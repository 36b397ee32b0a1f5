"""The controller's end of its channels to xdist workers. `worker_end` lists the messages."""

import json
import sys
import zlib
from typing import Any

import pytest

from cutscore.core.errors import InputError
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.config.command_line import without_secrets
from cutscore.plugin.config.option_values import as_usage_error
from cutscore.plugin.config.options import WORKER_INPUT
from cutscore.plugin.controller.controller import Controller
from cutscore.plugin.pytest_patches import hide_command_line_secrets
from cutscore.plugin.xdist.channel import WorkerChannel
from cutscore.plugin.xdist.remote_benchmarks import RemoteBenchmarks
from cutscore.plugin.xdist.stage_barrier import StageBarrier
from cutscore.runs.codec import decode, shared
from cutscore.runs.lines import encode_line


class XdistController:
    """Opens a channel to each worker, and starts the run once all have collected the same cases."""

    def __init__(self, config: pytest.Config, controller: Controller, settings: CaseSettings) -> None:
        if settings.drawn_order and config.getoption("dist") != "load":
            raise pytest.UsageError("--eval-stop-early needs the cases handed out in order: use --dist=load")
        self._controller = controller
        self._settings_json = encode_line(settings).decode()
        self._channels: dict[object, WorkerChannel] = {}
        self._barrier = StageBarrier()
        self._code = RemoteBenchmarks()
        config.add_cleanup(self._code.close)
        self._digest: str | None = None
        self._collected = 0
        hide_command_line_secrets(config)

    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        self._channels[node] = WorkerChannel(channel, self._controller, self._barrier, self._is_busy)
        node.workerinput[WORKER_INPUT] = (channel, self._settings_json)
        node.workerinput["mainargv"] = without_secrets(node.workerinput["mainargv"])

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        worker = self._channels[node]
        self._digest = self._digest or worker.digest
        self._collected += 1
        with as_usage_error():
            if worker.digest is None or worker.digest != self._digest:
                raise InputError(
                    f"worker {node.gateway.id} did not build the same examples as the others. Each needs the same "
                    "cutscore and data, and examples() must give the same examples every time."
                )
            self._code.channels.append(worker)
            if self._collected == node.workerinput["workercount"]:  # xdist now starts the tests
                content = json.loads(zlib.decompress(self._code.ask("collection")))
                self._controller.begin(decode(CollectedCases, content, "a worker's collection"), self._code)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """pytest keeps a test's three reports to the end, and each arrives with its own copy of the same texts."""
        path, line, name = report.location
        report.location, report.keywords = (sys.intern(path), line, sys.intern(name)), shared(report.keywords)
        vars(report).update({key: sys.intern(value) for key, value in vars(report).items() if type(value) is str})

    @pytest.hookimpl(trylast=True, specname="pytest_runtest_logreport")  # once its case has gone to the judge
    def pytest_runtest_logreport_read(self, report: pytest.TestReport) -> None:
        if channel := self._channels.get(getattr(report, "node", None)):
            channel.reports_read += 1

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._channels[node].reports_due = 0
        if error:  # its server may have been the one that is asked
            self._channels[node].variables.clear()
            for channel in self._channels.values():
                for role, variables in channel.variables:
                    self._controller.set_variables(role, variables)
        self._barrier.move(self._channels[node], None)
        output = getattr(node, "workeroutput", {})
        if error or output.get("shouldfail") or output.get("shouldstop") or output.get("exitstatus") not in (0, 1):
            self._controller.note_lost_worker()

    def pytest_handlecrashitem(self, crashitem: str) -> None:
        self._controller.note_lost_worker(f"a worker crashed while running {crashitem}")

    def _is_busy(self) -> bool:
        """Whether a request may still be made, perhaps to a server that any worker's fixture has started."""
        has_tests = any(each.reports_read < each.reports_due for each in list(self._channels.values()))
        return has_tests or self._controller.is_judging()
