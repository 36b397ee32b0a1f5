"""What collection yields: a parameter for each test, and a description of them all for the controller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pytest

from cutscore.core.types import Example
from cutscore.fetching.requests import Request
from cutscore.runs.planning import LoadedBenchmark
from cutscore.runs.records import CaseKey, PlannedBenchmark

PARAMETER = "_cutscore_case"


@dataclass(kw_only=True, slots=True)
class Case:
    loaded: LoadedBenchmark = field(repr=False)
    example: Example | None = field(repr=False)
    """Let go once its test has passed."""
    key: CaseKey
    position: int = -1
    """Among the selected cases, once collection is over."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Placeholder:
    """Stands for a benchmark with no case. Its error counts only if the user's selection keeps it."""

    name: str
    error: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Collection:
    error: str | None = None
    benchmarks: Mapping[str, PlannedBenchmark] = field(default_factory=dict)
    """The selected ones."""
    requests: list[Request] = field(default_factory=list)
    """In the order in which their tests run."""
    other_ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    seed_origins: Mapping[str, str] = field(default_factory=dict)
    collected: Mapping[str, str] = field(default_factory=dict)
    """The test of each benchmark that was met, selected or not."""
    stage_starts: Sequence[int] = ()
    """The positions at which the user's fixtures change."""
    fixtures: Mapping[str, str] = field(default_factory=dict)
    """The scope of each fixture of the user's."""
    warnings: Sequence[str] = ()
    has_episodes: bool = False
    stop_seed: int | None = None
    hides_benchmarks: bool = False
    """Whether something other than the user's choice may have kept a benchmark out."""


def parameter_of(item: pytest.Item) -> Case | Placeholder | None:
    value = item.callspec.params.get(PARAMETER) if hasattr(item, "callspec") else None
    return value if isinstance(value, Case | Placeholder) else None
