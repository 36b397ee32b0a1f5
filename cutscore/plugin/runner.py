"""The half of a run that has the user's code: it collects the cases and runs their tests."""

from concurrent.futures import Future
from dataclasses import replace

import pytest

from cutscore.core.errors import InputError
from cutscore.fetching.fetcher import ReplyBatch
from cutscore.plugin.cases.collecting import Collector
from cutscore.plugin.cases.parameters import STASHED_CASE, Case, CollectedCases
from cutscore.plugin.cases.running import CaseRunner
from cutscore.plugin.cases.timeouts import UntimedWaits
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.fixture_address import Asker, FixtureAddress
from cutscore.plugin.messages import AskController
from cutscore.plugin.ordinary.collecting import OrdinaryCollector
from cutscore.plugin.ordinary.running import OrdinaryRunner


class TestRunner:
    """Registers the plugins of a process that runs tests: an xdist worker, or without xdist the controller's own."""

    __test__ = False

    def __init__(
        self, config: pytest.Config, settings: CaseSettings, ask: AskController, asker: Asker, *, in_worker: bool
    ) -> None:
        self._plugins = config.pluginmanager
        self.collector = Collector(config, settings, in_worker=in_worker)
        self._ordinary_collector = OrdinaryCollector(config, settings)
        self._address = FixtureAddress(config, asker, settings.address_variables)
        waits = UntimedWaits(ask)
        self._case_runner = CaseRunner(waits.ask, settings)
        self._ordinary_runner = OrdinaryRunner(config, waits, settings)
        for plugin in (waits, self.collector, self._ordinary_collector):
            self._plugins.register(plugin)

    def finish_collecting(self, items: list[pytest.Item]) -> CollectedCases:
        """Describes the selected tests, which it may narrow down or put in another order."""
        ordinary = self._ordinary_collector
        try:
            ordinary.check(items)
            collected = self.collector.finish(items, ordinary.tests)
        except InputError as cause:
            return CollectedCases(error=str(cause))
        self._address.start()  # first, so that it hears of a reused case before that is skipped
        # Each costs every test some time, so it is registered only where it has work.
        if collected.bodies:
            self._plugins.register(self._ordinary_runner)
            self._ordinary_runner.watcher.install()
        if len(collected.requests) > len(collected.bodies):
            self._plugins.register(self._case_runner)
        for item in items:
            case = item.stash.get(STASHED_CASE, None)
            if isinstance(case, Case) and case.concurrent_test and isinstance(item, pytest.Function):
                self._ordinary_runner.host.add(item, case)
        unopened = [each.nodeid for each in ordinary.unopened.left_out()] if collected.bodies else []
        return replace(
            collected,
            names=[*collected.names, *ordinary.deselected_names],
            unopened_marked_file=ordinary.unopened.marked_file(),
            unopened=[*unopened, *(each.nodeid for each in ordinary.unopened.skipped)],
            skipped_by_mark=ordinary.skipped_by_mark,
        )

    def start_body(self, position: int) -> Future[ReplyBatch]:
        return self._ordinary_runner.host.start(position)
