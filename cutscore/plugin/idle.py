"""What the marker does in a run that evaluates nothing. Every such run imports this, so it stays light."""

import re
from collections.abc import Generator

import pytest

_GATE = re.compile(r"[<>]|\.no_(drop|rise)$")
_ATTRIBUTE = "cutscore_unscored"


class IdleRun:
    """Skips benchmarks, so that they can sit beside unit tests. An ordinary test runs as if it had no marker."""

    def __init__(self) -> None:
        self._notes_failures = False

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        marks = list(item.iter_markers("cutscore"))
        if any(map(names_benchmark, marks)):
            skip_for_want_of_model(item)
        elif marks and not self._notes_failures:  # only now, so that a run with no such test pays nothing
            self._notes_failures = True
            item.config.pluginmanager.register(_FailureNotes())

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if any(hasattr(report, _ATTRIBUTE) for report in terminalreporter.stats.get("failed", ())):
            terminalreporter.write_line("cutscore: to score the marked tests and apply their gates, add --cutscore")


def names_benchmark(mark: pytest.Mark) -> bool:
    """Whether the marker's first argument is a benchmark. A gate there is a slip, for which no test may be skipped."""
    return bool(mark.args) and not (isinstance(mark.args[0], str) and _GATE.search(mark.args[0]))


def skip_for_want_of_model(item: pytest.Item) -> None:
    item.add_marker(pytest.mark.skip(reason="cutscore has no model: give --eval-model or --eval-responses"))


class _FailureNotes:
    """Marks the reports of marked tests, since under xdist the terminal's process knows no items."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and item.get_closest_marker("cutscore"):
            setattr(report, _ATTRIBUTE, True)
        return report
