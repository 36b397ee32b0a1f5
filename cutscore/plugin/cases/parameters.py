"""What collection yields: a parameter for each test, and a description of them all for the controller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pytest

from cutscore.core.types import Example
from cutscore.fetching.requests import Request
from cutscore.plugin.cases.marker_arguments import MarkerArguments
from cutscore.plugin.config.suites import Suite
from cutscore.plugin.idle import names_benchmark
from cutscore.runs.planning import LoadedBenchmark
from cutscore.runs.records import CaseKey, PlannedBenchmark

PARAMETER = "_cutscore_case"
"""The parameter that we add to a marked test: a benchmark's case, or for an ordinary test the rollout."""


class Parametrization(NamedTuple):
    """One call of `parametrize` on a function. Each gives one part of its items' ids."""

    names: Sequence[str]
    has_id_function: bool


@dataclass(kw_only=True, eq=False)
class Function:
    """An ordinary test, with an item for each of its cases, selected or not."""

    node_id: str
    """Without the parameters."""
    items: list[pytest.Function] = field(default_factory=list)
    parametrizations: list[Parametrization] = field(default_factory=list)
    unnamed: set[tuple[str, int]] = field(default_factory=set)
    """The name and `id()` of each value that has no explicit id."""
    suite: Suite | None = None
    marks: Sequence[tuple[Any, pytest.Mark]] = ()
    """Its markers, nearest first, each with the node that it is on."""
    marker: MarkerArguments = field(default_factory=MarkerArguments)
    error: str | None = None
    """What is wrong with its marker."""


@dataclass(kw_only=True, slots=True)
class Case:
    """What one of pytest's items stands for: one rollout of one example."""

    loaded: LoadedBenchmark = field(repr=False)
    example: Example | None = field(repr=False)
    """Let go once its test has passed."""
    key: CaseKey
    function: Function | None = field(default=None, repr=False)
    """That of an ordinary test."""
    position: int = -1
    """Among the selected cases, once collection is over."""

    @property
    def has_criteria(self) -> bool:
        return bool(self.example and self.example.criteria)

    @property
    def concurrent_test(self) -> str | None:
        """The node id of its function, if that has `concurrent=True`."""
        return self.function.node_id if self.function and self.function.marker.concurrent else None


@dataclass(frozen=True, kw_only=True, slots=True)
class Placeholder:
    """Stands for a benchmark with no case. Its error counts only if the user's selection keeps it."""

    name: str
    error: str | None = None


STASHED_CASE = pytest.StashKey[Case | Placeholder]()
"""Where an ordinary test's item has its case. Its parameters are the user's own."""


@dataclass(frozen=True, kw_only=True)
class OrdinaryTest:
    """The benchmark that a suite is, or one function that is marked with no benchmark."""

    source: str
    """Its path or node id, for messages."""
    name: str
    gates: Sequence[str] = ()
    loaded: LoadedBenchmark | None = None
    """None where it cannot be run: its marker is wrong, or each of its sets is marked to be skipped."""
    examples: Sequence[Example] = ()


@dataclass(frozen=True, slots=True)
class Body:
    """A case of an ordinary test."""

    position: int
    key: CaseKey
    concurrent_test: str | None
    """The node id of its function, if that has `concurrent=True`."""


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
    unopened_marked_file: str | None = None
    """A file with a marked test that was skipped whole, or passed over by `--lf`."""
    unopened: Sequence[str] = ()
    """The node ids of the folders, files and classes that pytest saw, and whose tests it did not collect."""
    skipped_by_mark: Sequence[str] = ()
    requests: list[Request] = field(default_factory=list)
    """One for each case, in the order in which their tests run. That of an ordinary test asks for nothing."""
    bodies: Sequence[Body] = ()
    marker_gates: Sequence[str] = ()
    needing_model: Sequence[str] = ()
    """The benchmarks that are skipped because the run has no model."""
    stage_starts: Sequence[int] = ()
    """The positions at which the user's fixtures change."""
    with_fixtures: Sequence[str] = ()
    """The benchmarks whose tests use fixtures of the user's."""
    has_fixtures: bool = False
    """Whether any case does, an ordinary test's included."""
    seed_origins: Mapping[str, str] = field(default_factory=dict)
    """For each benchmark that was given no seed, "drawn" or "recorded"."""
    unused_arguments: Mapping[str, str] = field(default_factory=dict)
    """The ini's arguments for benchmarks that are not selected."""
    notices: Sequence[str] = ()
    """For the header."""
    warnings: Sequence[str] = ()
    has_episodes: bool = False


def is_ordinary(item: pytest.Item) -> bool:
    """Whether the test is marked, and with no benchmark."""
    marks = list(item.iter_markers("cutscore"))
    return bool(marks) and not any(map(names_benchmark, marks))


def skip_in_other_shard(item: pytest.Item, name: str) -> None:
    item.add_marker(pytest.mark.skip(reason=f"this shard has no case of {name}"))


def case_of(item: pytest.Item) -> Case | Placeholder | None:
    """The case of a marked test of either kind."""
    return item.stash.get(STASHED_CASE, None) or parameter_of(item)


def parameter_of(item: pytest.Item) -> Case | Placeholder | None:
    """The case of a test that is marked with a benchmark."""
    value = item.callspec.params.get(PARAMETER) if hasattr(item, "callspec") else None
    return value if isinstance(value, Case | Placeholder) else None
