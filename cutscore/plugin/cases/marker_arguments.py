"""Reads the arguments of the marker: all of an ordinary test's, and the `gate` of a benchmark's."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import pytest
from pydantic import BaseModel, ConfigDict, InstanceOf, StrictBool, ValidationError, field_validator

from cutscore.core.errors import InputError, suggest
from cutscore.core.types import Metric
from cutscore.verdict.gates import NODE, parse_gate

_FORMS = {
    "name": 'name="rag"',
    "gate": 'gate="reward >= 0.9", or a list of such gates',
    "tags": 'tags=["topic"], with names of parameters',
    "cluster": 'cluster="document", with the name of a parameter',
    "variant": 'variant="model", with the name of a parameter',
    "metrics": 'metrics={"similarity": cutscore.Metric()}',
    "criteria": 'criteria={"polite": "Is the answer polite?"}',
    "raises": "raises=ValueError, or a tuple of such classes",
    "concurrent": "concurrent=True",
}


class MarkerArguments(BaseModel):
    """A field for each argument that the marker takes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str | None = None
    gate: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cluster: str | None = None
    variant: str | None = None
    metrics: dict[str, InstanceOf[Metric]] = {}
    criteria: dict[str, Any] = {}
    raises: tuple[type[Exception], ...] = ()
    concurrent: StrictBool = False

    @field_validator("gate", "tags", "raises", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return [given] if isinstance(given, str | type) else given


def read_marker(marks: Iterable[pytest.Mark]) -> MarkerArguments:
    """The arguments of a test's markers, which come nearest first. The nearest wins."""
    given: dict[str, Any] = {}
    for mark in marks:
        if mark.args:
            raise InputError(f"the cutscore marker takes a gate by name: write gate={mark.args[0]!r}")
        given = {**mark.kwargs, **given}
    return _checked(given)


def whole_gates(given: object, name: str, metrics: Collection[str], node_id: str | None = None) -> list[str]:
    """A marker's `gate`, spelt as a flag would have it. With `node_id` each applies only to the tests in that node."""
    texts = []
    for text in map(str.strip, _checked({"gate": given}).gate):
        if text.startswith((f"{name}.", f"{name}[")) and name not in metrics:
            short = text.removeprefix(name).removeprefix(".")
            raise InputError(f"a marker's gate leaves out the benchmark's name: write gate={short!r}")
        gate = parse_gate(name + ("" if text.startswith("[") else ".") + text)
        if node_id:
            subject = replace(gate, slice={**gate.slice, NODE: node_id}).subject
            gate = parse_gate(subject + text.rpartition("]")[2].removeprefix(".").removeprefix(gate.metric))
        texts.append(gate.text)
    return texts


def _checked(given: dict[str, Any]) -> MarkerArguments:
    try:
        return MarkerArguments.model_validate(given)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        if key not in _FORMS:
            raise InputError(f"the cutscore marker has no argument {key!r}. {suggest(key, _FORMS)}") from None
        raise InputError(f"the cutscore marker cannot take {key}={given[key]!r}. Write {_FORMS[key]}.") from None
