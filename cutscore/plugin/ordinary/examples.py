"""Makes a benchmark of a marked test, with an example for each set of its parameters."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import pytest
from pydantic import PrivateAttr

from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError, suggest
from cutscore.core.redaction import note_environment, note_names
from cutscore.core.types import Example, Metric
from cutscore.plugin.cases.parameters import PARAMETER
from cutscore.plugin.ordinary.marker_arguments import MarkerArguments
from cutscore.plugin.ordinary.stable_values import NoStableFormError, as_text, stable_form
from cutscore.runs.codec import digest
from cutscore.runs.masked_plan import masked_id
from cutscore.runs.planning import refuse_secret_in_id

_LONGEST_ID = 60
_REPEAT = "__pytest_repeat_step_number"
_PASS_OR_FAIL = Metric(binary=True, doc="1 where the test's body passes")


class MarkedTest(Benchmark):
    """An ordinary test as a benchmark, for the plan. Its body does the scoring."""

    name: ClassVar[str] = "test"
    _examples: Sequence[Example] = PrivateAttr()
    _metrics: Mapping[str, Metric] = PrivateAttr()

    def __init__(self, examples: Sequence[Example], metrics: Mapping[str, Metric]) -> None:
        super().__init__()
        self._examples, self._metrics = examples, {"reward": _PASS_OR_FAIL, **metrics}

    def examples(self) -> Iterable[Example]:
        return self._examples

    def declared_metrics(self) -> Mapping[str, Metric]:
        return self._metrics

    def scoring_settings(self) -> Mapping[str, object]:
        return {"kind": "ordinary test", "range": self._metrics["reward"].range}


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    """The user's own, without the rollout."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return {name: value for name, value in parameters.items() if name != PARAMETER}


def rollout_of(item: pytest.Item) -> int:
    rollout = item.callspec.params.get(PARAMETER, 0) if hasattr(item, "callspec") else 0
    assert isinstance(rollout, int)
    return rollout


def pytest_id_of(item: pytest.Item) -> str:
    """The id that pytest shows in brackets, without the rollout. Empty for a test with no parameters."""
    if not parameters_of(item):
        return ""
    callspec = item.callspec  # type: ignore[attr-defined]
    return str(callspec.id).removesuffix(f"-r{rollout_of(item)}" if PARAMETER in callspec.params else "")


def examples_of(
    items: Sequence[pytest.Item], marker: MarkerArguments, unnamed: Container[tuple[str, int]]
) -> dict[str, Example]:
    """By pytest's id, for one rollout's items. `unnamed` has the name and `id()` of each value with no explicit id."""
    examples = {}
    repeats: Counter[str] = Counter()
    note_environment()
    note_names(marker.name)
    for item in items:
        pytest_id = pytest_id_of(item)
        refuse_secret_in_id(pytest_id)  # before it is shortened
        values = {name: _value(item, name, value, unnamed) for name, value in parameters_of(item).items()}
        id_ = _example_id(pytest_id, values) or marker.name
        repeats[id_] += 1
        examples[pytest_id] = Example(
            id=id_ if repeats[id_] == 1 else f"{id_}-{repeats[id_]}",
            messages=[{"role": "user", "content": "\n".join(f"{k} = {as_text(v)}" for k, v in values.items())}],
            target=None,
            tags={tag: _named_value(values, "tags", tag) for tag in marker.tags},
            cluster=_named_value(values, "cluster", marker.cluster) if marker.cluster else _repeated_set(values),
            data=json.dumps(values, sort_keys=True),
            criteria=marker.criteria,
        )
    return examples


def _value(item: pytest.Item, name: str, value: object, unnamed: Container[tuple[str, int]]) -> Any:
    try:
        return stable_form(value, item.config.rootpath)
    except NoStableFormError as kind:
        if (name, id(value)) in unnamed:
            raise InputError(
                f"the parameter {name} holds a {kind}, by which a later run cannot recognise its example. "
                'Give each such set an id, as in pytest.param(..., id="name").'
            ) from None
        return f"({kind}: {pytest_id_of(item)})"


def _example_id(pytest_id: str, values: Mapping[str, Any]) -> str:
    """pytest's id, but that a position such as `case0` becomes a digest of the value, and a long id is cut."""
    pytest_id = masked_id(pytest_id)
    for name, value in values.items():
        if name in pytest_id:
            position = rf"(?<![^-]){re.escape(name)}\d+(?![^-])"
            pytest_id = re.sub(position, f"{name}-{digest(value)[:8]}", pytest_id)
    return pytest_id if len(pytest_id) <= _LONGEST_ID else f"{pytest_id[: _LONGEST_ID - 9]}-{digest(values)[:8]}"


def _repeated_set(values: Mapping[str, Any]) -> str | None:
    """pytest-repeat's runs of one set form a cluster. Else one wrong example would count as many."""
    return digest({**values, _REPEAT: None})[:8] if _REPEAT in values else None


def _named_value(values: Mapping[str, Any], argument: str, name: str) -> str:
    if name not in values:
        raise InputError(f"{argument} names {name!r}, which is not a parameter of the test. {suggest(name, values)}")
    return as_text(values[name])
