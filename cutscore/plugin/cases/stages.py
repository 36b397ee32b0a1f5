"""Keeps a test's requests within the set-up that its fixtures make.

A stage is a stretch of cases under the same fixtures of the user's. Requests are made ahead only within one.
"""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from cutscore.plugin.cases.parameters import parameter_of
from cutscore.plugin.private import fixtures_of
from cutscore.project_code import is_library

_RESPONSE = "eval_response"
_SCOPE_NODES: dict[str, type[pytest.Collector]] = {
    "package": pytest.Package,
    "module": pytest.Module,
    "class": pytest.Class,
}


def respond_last(metafunc: pytest.Metafunc) -> None:
    """Have `eval_response`, and what needs it, set up last: the first request must come after the other fixtures."""
    metafunc.fixturenames.sort(key=_needing_response(fixtures_of(metafunc)).__contains__)


def stages_of(items: Sequence[pytest.Item], *, in_worker: bool) -> Iterator[int]:
    """Each item's stage number, which rises where the user's fixtures change.

    Without xdist it also rises after any other test. Under xdist those run beside the cases anyway.
    """
    stage, last = 0, None
    known: dict[object, frozenset[Any]] = {}
    pending = 0
    for item in items:
        pending += 1
        if parameter_of(item):
            test = _test_of(item)
            if test not in known:
                known[test] = frozenset(_set_up_of(item))
            stage += last is not None and (known[test] != last or (not in_worker and pending > 1))
            last = known[test]
            yield from [stage] * pending
            pending = 0
    yield from [stage] * pending


def fixtures_with_effects(item: pytest.Item) -> dict[str, str]:
    """The scope of each fixture that is set up before the case's response, and may change what the model does.

    pytest's own change nothing by themselves. Nor do those that a library adds to every test unasked.
    """
    asked_for = {*inspect.signature(item.function).parameters}  # type: ignore[attr-defined]
    asked_for |= {name for mark in item.iter_markers("usefixtures") for name in mark.args}
    return {
        name: definition.scope
        for name, definition in _fixtures_before_response(item)
        if not definition.func.__module__.startswith("_pytest.")
        and (name in asked_for or not is_library(Path(inspect.getfile(definition.func))))
    }


def is_patched(item: pytest.Item) -> bool:
    """Whether a decorator of `unittest.mock` is on the test. Its patch is in place only while the body runs."""
    function = item.function  # type: ignore[attr-defined]
    while hasattr(function, "__wrapped__"):
        if getattr(function, "__globals__", {}).get("__name__") in ("unittest.mock", "mock.mock"):
            return True
        function = function.__wrapped__
    return False


def _test_of(item: pytest.Item) -> tuple[object, str]:
    return item.parent, getattr(item, "originalname", item.name)


def _set_up_of(item: pytest.Item) -> Iterator[tuple[object, object]]:
    """Each fixture, with what tells one set-up of it from another."""
    for _, definition in _fixtures_before_response(item):
        if definition.scope == "session" or (definition.scope == "function" and "request" not in definition.argnames):
            yield definition, None
        else:
            kind = _SCOPE_NODES.get(definition.scope)
            yield definition, (kind and item.getparent(kind)) or _test_of(item)
    # A wider fixture can still be given another parameter by each test.
    if len(item.callspec.params) > 1:  # type: ignore[attr-defined]
        yield None, _test_of(item)


def _fixtures_before_response(item: pytest.Item) -> Iterator[tuple[str, "pytest.FixtureDef[Any]"]]:
    fixtures = fixtures_of(item)
    later = _needing_response(fixtures)
    for name, definitions in fixtures.items():
        if name not in later and not definitions[-1].func.__module__.startswith("cutscore."):
            yield name, definitions[-1]


def _needing_response(fixtures: Mapping[str, Sequence["pytest.FixtureDef[Any]"]]) -> set[str]:
    names = {_RESPONSE}
    while more := {n for n, each in fixtures.items() if n not in names and names.intersection(each[-1].argnames)}:
        names |= more
    return names
