"""Puts a case's reward and a gate's reason where junit viewers show them. Most show no properties."""

import sys
from collections.abc import Generator
from functools import lru_cache
from xml.etree.ElementTree import Element, SubElement

import pytest

from cutscore.plugin.private import junit_case
from cutscore.runs.records import Result

_SHOWN = ("reward", "reason")


def junit_properties(result: Result) -> list[tuple[str, object]]:
    return [] if result.reward is None else [("reward", result.reward)]


class JunitOutput:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        ours = report.when == "teardown" and "cutscore" in report.keywords
        closed_case = junit_case(self._config, report) if ours else None
        yield
        if not closed_case or (case := closed_case()) is None:
            return
        # pytest keeps every element to the end, so in a large run they must share what they can.
        case.attrib.update({name: sys.intern(text) for name, text in case.items() if name != "name"})
        if len(case) and case[0].tag == "properties":
            case[0] = _properties(tuple(tuple(each.items()) for each in case[0]))
        # Before any captured output, since a viewer may show only the first.
        place = next((at for at, child in enumerate(case) if child.tag.startswith("system-")), len(case))
        case[place:place] = [_output(f"{name}: {value}") for name, value in report.user_properties if name in _SHOWN]


@lru_cache
def _properties(attributes: tuple[tuple[tuple[str, str], ...], ...]) -> Element:
    properties = Element("properties")
    for each in attributes:
        SubElement(properties, "property", dict(each))
    return properties


@lru_cache
def _output(text: str) -> Element:
    output = Element("system-out")
    output.text = text
    return output
