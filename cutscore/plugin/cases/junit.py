"""Puts a case's reward and a gate's reason where junit viewers show them. Most show no properties."""

from collections.abc import Generator
from xml.etree.ElementTree import Element

import pytest

from cutscore.core.escaping import printable
from cutscore.plugin.private import junit_case

_SHOWN = ("reward", "reason")


def junit_properties(reward: float | None, reason: str | None) -> list[tuple[str, object]]:
    """The properties of a case's test."""
    given = {"reward": reward, "reason": printable(reason) if reason else None}
    return [(name, value) for name, value in given.items() if value is not None]


class JunitOutput:
    """Adds those properties to the one `<system-out>` that a test case may have."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        ours = report.when == "teardown" and "cutscore" in report.keywords
        closed_case = junit_case(self._config, report) if ours else None
        yield
        if not closed_case or (case := closed_case()) is None:
            return
        shown = "\n".join(f"{name}: {value}" for name, value in report.user_properties if name in _SHOWN)
        if not shown:
            return
        if (output := case.find("system-out")) is None:
            output = Element("system-out")
            case.insert(len(case) - len(case.findall("system-err")), output)
        output.text = "\n".join(filter(None, [shown, output.text]))
