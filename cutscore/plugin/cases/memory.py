"""Keeps a run of tens of thousands of cases small, by letting go of what pytest would keep of each to no purpose."""

import pytest


class Slimmer:
    """The terminal keeps every report. Those of a quiet set-up or teardown serve only `--durations`."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "cutscore" not in report.keywords or report.sections or self._config.getoption("durations") is not None:
            return
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        kept = terminal.stats.get("") if terminal else None
        if kept and kept[-1] is report:
            kept.pop()
