"""Puts the parts together for a run in one process, or for the controller of xdist workers."""

from collections.abc import Generator
from queue import SimpleQueue

import pytest

from cutscore.fetching.fetcher import Delivery
from cutscore.plugin.cases.collecting import Collector
from cutscore.plugin.cases.junit import JunitOutput
from cutscore.plugin.cases.memory import Slimmer
from cutscore.plugin.cases.running import CaseRunner
from cutscore.plugin.config.ini_guard import refuse_displaced_ini
from cutscore.plugin.config.recipe import Recipe, make_recipe
from cutscore.plugin.config.settings import as_usage_error, read_settings
from cutscore.plugin.controller.controller import Controller
from cutscore.plugin.private import current_test_kept


def take_control(config: pytest.Config) -> None:
    refuse_displaced_ini(config)
    with as_usage_error():
        settings = read_settings(config)
        controller = Controller(config, settings)
        recipe = make_recipe(config, settings, controller.preparation.baseline)
    config.pluginmanager.register(controller)
    config.pluginmanager.register(Slimmer(config))
    config.pluginmanager.register(JunitOutput(config))
    if config.getoption("dist", "no") != "no" and config.getoption("tx") and not config.getoption("collectonly"):
        from cutscore.plugin.xdist.controller_end import Distributor

        config.pluginmanager.register(Distributor(config, controller, recipe))
    else:
        config.pluginmanager.register(Alone(config, controller, recipe))


class Alone:
    def __init__(self, config: pytest.Config, controller: Controller, recipe: Recipe) -> None:
        self._controller = controller
        self._collector = Collector(config, recipe, alone=True)
        config.pluginmanager.register(self._collector)
        config.pluginmanager.register(CaseRunner(self._fetch, recipe))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not session.testsfailed or session.config.getoption("continue_on_collection_errors"):
            with as_usage_error():
                self._controller.begin(self._collector.finish(session.items), self._collector.code, alone=True)
        with current_test_kept():
            return (yield)

    def _fetch(self, position: int) -> Delivery:
        inbox: SimpleQueue[Delivery] = SimpleQueue()
        self._controller.want(self, position, inbox.put)
        return inbox.get()
