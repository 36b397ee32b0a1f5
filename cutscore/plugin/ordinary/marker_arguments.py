"""Reads the arguments of the marker on an ordinary test."""

from typing import Any

import pytest
from pydantic import BaseModel, ConfigDict, InstanceOf, StrictBool, ValidationError, field_validator

from cutscore.core.errors import InputError, suggest
from cutscore.core.types import Metric
from cutscore.verdict.gates import parse_gate

_FORMS = {
    "name": 'name="rag"',
    "gate": 'gate="reward >= 0.9", or a list of such gates',
    "tags": 'tags=["topic"], with names of parameters',
    "cluster": 'cluster="document", with the name of a parameter',
    "metrics": 'metrics={"similarity": cutscore.Metric()}',
    "criteria": 'criteria={"polite": "Is the answer polite?"}',
    "concurrent": "concurrent=True",
}


class MarkerArguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    gate: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cluster: str | None = None
    metrics: dict[str, InstanceOf[Metric]] = {}
    criteria: dict[str, Any] = {}
    concurrent: StrictBool = False

    @field_validator("tags", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    def whole_gates(self) -> list[str]:
        """The gates with the benchmark's name before them, as flags and the ini spell them."""
        texts = []
        for gate in map(str.strip, self.gate):
            if gate.startswith((f"{self.name}.", f"{self.name}[")) and self.name not in ("reward", *self.metrics):
                short = gate.removeprefix(self.name).removeprefix(".")
                raise InputError(f"a marker's gate leaves out the benchmark's name: write gate={short!r}")
            texts.append(parse_gate(self.name + ("" if gate.startswith("[") else ".") + gate).text)
        return texts


def default_name(item: pytest.Item) -> str:
    """The function's name without `test_`."""
    function = str(getattr(item, "originalname", item.name))
    return function.removeprefix("test_") or function


def read_marker(item: pytest.Item) -> MarkerArguments:
    """Where its class or module is marked too, the nearest marker's argument wins, and all gates apply."""
    given: dict[str, Any] = {"name": default_name(item)}
    gates: list[Any] = []
    for mark in reversed(list(item.iter_markers("cutscore"))):
        if mark.args:
            raise InputError(f"the cutscore marker takes a gate by name: write gate={mark.args[0]!r}")
        given |= mark.kwargs
        gate = mark.kwargs.get("gate", ())
        gates += gate if isinstance(gate, list | tuple) else [gate]
    try:
        return MarkerArguments.model_validate(given | {"gate": gates})
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        if key not in _FORMS:
            raise InputError(f"the cutscore marker has no argument {key!r}. {suggest(key, _FORMS)}") from None
        raise InputError(f"the cutscore marker cannot take {key}={given[key]!r}. Write {_FORMS[key]}.") from None
