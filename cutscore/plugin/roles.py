"""Puts the parts together for a run in one process, or for the controller of xdist workers."""

from collections.abc import Generator
from contextlib import suppress
from queue import Empty, SimpleQueue

import pytest

from cutscore.fetching.fetcher import ReplyBatch
from cutscore.plugin.cases.junit import JunitOutput
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.config.ini_guard import refuse_displaced_ini
from cutscore.plugin.config.option_values import as_usage_error
from cutscore.plugin.config.settings import read_settings
from cutscore.plugin.controller.controller import Controller
from cutscore.plugin.messages import Question
from cutscore.plugin.pytest_patches import keep_environment_steady
from cutscore.plugin.redacting import ReportRedactor
from cutscore.plugin.runner import TestRunner

# A signal that comes just before a wait, or to another thread, is handled only when that wait ends.
_SIGNAL_CHECK_SECONDS = 0.2


def take_control(config: pytest.Config) -> None:
    """Read the settings, and register the plugins that make this process the run's controller."""
    refuse_displaced_ini(config)
    config.pluginmanager.register(ReportRedactor(config))
    with as_usage_error():
        settings = read_settings(config)
    controller = Controller(config, settings)
    config.pluginmanager.register(controller)
    if config.getoption("xmlpath", None):
        config.pluginmanager.register(JunitOutput(config))
    if config.getoption("dist", "no") != "no" and config.getoption("tx") and not config.getoption("collectonly"):
        from cutscore.plugin.xdist.controller_end import XdistController

        config.pluginmanager.register(XdistController(config, controller, settings.cases))
    else:
        config.pluginmanager.register(SingleProcess(config, controller, settings.cases))


class SingleProcess:
    """Without xdist the controller also collects and runs the tests. This joins the two halves."""

    def __init__(self, config: pytest.Config, controller: Controller, settings: CaseSettings) -> None:
        self._controller = controller
        self._runner = TestRunner(config, settings, self._ask, controller, in_worker=False)
        keep_environment_steady(config)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not session.testsfailed or session.config.getoption("continue_on_collection_errors"):
            with as_usage_error():
                self._controller.begin(self._runner.finish_collecting(session.items), self._runner.collector.code)
        return (yield)

    def _ask(self, question: Question, position: int) -> ReplyBatch:
        inbox: SimpleQueue[ReplyBatch] = SimpleQueue()
        self._controller.serve(self._runner, question, position, inbox.put)
        while True:
            with suppress(Empty):
                return inbox.get(timeout=_SIGNAL_CHECK_SECONDS)
