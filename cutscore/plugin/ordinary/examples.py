"""Makes an example of each set of an ordinary test's parameters."""

import inspect
import json
import linecache
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import TestCase

import pytest

from cutscore.core.errors import InputError
from cutscore.core.escaping import as_text, shortened
from cutscore.core.types import Example
from cutscore.plugin.cases.parameters import PARAMETER, Function
from cutscore.plugin.ordinary.stable_values import NoStableFormError, stable_form, without_folder
from cutscore.plugin.private import id_parts, is_marked_to_fail
from cutscore.runs.codec import digest
from cutscore.runs.masked_plan import masked_id
from cutscore.runs.planning import content_digest, refuse_secret_in_id
from cutscore.runs.records import ExampleOfTest

_LONGEST_ID = 60
_REPEAT = "__pytest_repeat_step_number"


class TestExample(NamedTuple):
    """An example, with the items of its rollouts."""

    example: Example
    origin: ExampleOfTest
    function: Function
    items: list[pytest.Function]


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
    function: Function, items: Sequence[pytest.Function], variant: str | None, label: str
) -> list[TestExample]:
    """The examples of these items of the function. In a suite `label` starts their ids, which are else pytest's."""
    by_pytest_id = defaultdict(list)
    for item in items:
        by_pytest_id[pytest_id_of(item)].append(item)
    body_digest = _body_digest(items[0])
    repeats: Counter[str] = Counter()
    examples = []
    for pytest_id, rollouts in by_pytest_id.items():
        refuse_secret_in_id(pytest_id)  # before it is shortened
        example, origin = _describe(function, rollouts[0], variant, body_digest)
        id_ = f"{label}[{example.id}]" if label and pytest_id else label or example.id
        repeats[id_] += 1
        example = replace(example, id=id_ if repeats[id_] == 1 else f"{id_}-{repeats[id_]}")
        examples.append(TestExample(example, origin, function, rollouts))
    return examples


def _describe(
    function: Function, item: pytest.Function, variant: str | None, body_digest: str
) -> tuple[Example, ExampleOfTest]:
    marker, root = function.marker, item.config.rootpath
    given = {name: _value(function, item, name, value) for name, value in parameters_of(item).items()}
    values = without_folder(given, root)
    id_ = _readable_id(pytest_id_of(item), values, root)
    tags = {tag: as_text(values[tag]) for tag in marker.tags if tag in values}
    others, set_id = values, id_
    if variant in values:
        assert variant
        tags[variant], set_id = _split_off_variant(function, item, variant, values)
        others = {name: value for name, value in values.items() if name != variant}
    cluster = None
    if marker.cluster in values:
        cluster = as_text(values[marker.cluster])
    elif others is not values or _REPEAT in values:  # else one wrong example would count as many
        cluster = digest([function.node_id, {**others, _REPEAT: None}])[:8]
    example = Example(
        id=id_ or marker.name or function.node_id.rpartition("::")[2].removeprefix("test_") or "test_",
        messages=[{"role": "user", "content": "\n".join(f"{k} = {as_text(v)}" for k, v in values.items())}],
        target=None,
        tags=tags,
        cluster=cluster,
        data=json.dumps(values, sort_keys=True),
        criteria=marker.criteria,
    )
    return example, ExampleOfTest(
        function=function.node_id,
        body_digest=body_digest,
        set_id="" if any(each.has_id_function for each in function.parametrizations) else set_id,
        set_digest=digest(others),
        can_recheck=not (is_marked_to_fail(item) or (item.cls and issubclass(item.cls, TestCase))),
        variant="" if others is values else f"{variant}={tags[str(variant)]}",
        digest_with_folder="" if given == values else content_digest(json.dumps(given, sort_keys=True)),
    )


def _value(function: Function, item: pytest.Item, name: str, value: object) -> Any:
    try:
        return stable_form(value, item.config.rootpath)
    except NoStableFormError as kind:
        if (name, id(value)) not in function.unnamed:
            return f"({kind}: {pytest_id_of(item)})"
        if (own_name := getattr(value, "__name__", "")).isidentifier():  # a function or a class, which pytest names
            return own_name
        raise InputError(
            f"the parameter {name} holds a {kind}, by which a later run cannot recognise its example. "
            'Give each such set an id, as in pytest.param(..., id="name").'
        ) from None


def _split_off_variant(
    function: Function, item: pytest.Function, variant: str, values: Mapping[str, Any]
) -> tuple[str, str]:
    """The name of the item's variant, and its id without that. An object is named by its explicit id."""
    root, value = item.config.rootpath, parameters_of(item)[variant]
    name, rest = as_text(values[variant]), []
    for parametrization, part in zip(function.parametrizations, id_parts(item), strict=False):
        if list(parametrization.names) != [variant]:
            rest.append(part.replace(name, "") if variant in parametrization.names else part)
        elif not isinstance(value, str) and (variant, id(value)) not in function.unnamed:
            name = part
    return shortened(name, _LONGEST_ID), _readable_id("-".join(rest), values, root)


def _readable_id(pytest_id: str, values: Mapping[str, Any], root: Path) -> str:
    """pytest's id, but that a position such as `case0` becomes a digest of the value, and a long id is cut."""
    id_ = masked_id(without_folder(pytest_id, root))
    for name, value in values.items():
        if name in id_:
            id_ = re.sub(rf"(?<![^-]){re.escape(name)}\d+(?![^-])", f"{name}-{digest(value)[:8]}", id_)
    return id_ if len(id_) <= _LONGEST_ID else f"{id_[: _LONGEST_ID - 9]}-{digest(id_)[:8]}"


def _body_digest(item: pytest.Function) -> str:
    """A digest of the function from `def` on, since a decorator may list the parameters."""
    if not (code := getattr(inspect.unwrap(item.function), "__code__", None)):
        return ""
    # inspect.getsource would take as long as pytest takes to run a test.
    linecache.checkcache(code.co_filename)
    last_line = max(line or 0 for _, _, line in code.co_lines())
    source = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last_line])
    return digest(source[source.find(f"def {code.co_name}") :])
