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
    """The parameter of one test: one rollout of one example."""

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
class CollectedCases:
    """What the controller must know of the selected tests. Under xdist a worker sends it."""

    error: str | None = None
    """A usage error, in place of all the rest."""
    benchmarks: Mapping[str, PlannedBenchmark] = field(default_factory=dict)
    """The selected ones."""
    names: Sequence[str] = ()
    """Of every benchmark that was collected, selected or not."""
    may_lack_benchmarks: bool = False
    """Whether `--lf` or an error in collection, and so no choice of the user's, may have kept a benchmark out."""
    requests: list[Request] = field(default_factory=list)
    """In the order in which their tests run."""
    stage_starts: Sequence[int] = ()
    """The positions at which the user's fixtures change."""
    seed_origins: Mapping[str, str] = field(default_factory=dict)
    """For each benchmark that was given no seed, "drawn" or "recorded"."""
    unused_arguments: Mapping[str, str] = field(default_factory=dict)
    """The ini's arguments for benchmarks that are not selected."""
    notices: Sequence[str] = ()
    """For the header."""
    warnings: Sequence[str] = ()
    has_episodes: bool = False


def parameter_of(item: pytest.Item) -> Case | Placeholder | None:
    value = item.callspec.params.get(PARAMETER) if hasattr(item, "callspec") else None
    return value if isinstance(value, Case | Placeholder) else None
