"""Puts a case's reward and a gate's reason where junit viewers show them. Most show no properties."""

import pytest

from cutscore.plugin.private import add_junit_output
from cutscore.runs.records import Result


def junit_properties(result: Result) -> list[tuple[str, object]]:
    return [] if result.reward is None else [("reward", result.reward)]


class JunitOutput:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    # Before pytest's own writer closes the test case.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown" and "cutscore" in report.keywords:
            for name, value in report.user_properties:
                if name in ("reward", "reason"):
                    add_junit_output(self._config, report, f"{name}: {value}")
