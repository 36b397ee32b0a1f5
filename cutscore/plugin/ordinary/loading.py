"""Makes a benchmark of a group of ordinary tests."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import ClassVar

import pytest
from pydantic import PrivateAttr

from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError, suggest
from cutscore.core.redaction import note_environment, note_names
from cutscore.core.types import Example, Metric
from cutscore.metrics.ordering import interleave
from cutscore.plugin.cases.marker_arguments import whole_gates
from cutscore.plugin.cases.parameters import Function
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.ordinary.concurrent import check_can_run_ahead
from cutscore.plugin.ordinary.examples import TestExample, examples_of, parameters_of, rollout_of
from cutscore.plugin.ordinary.grouping import Group, labels_of
from cutscore.project_code import fingerprint, is_library
from cutscore.runs.codec import digest
from cutscore.runs.planning import LoadedBenchmark, load_benchmark

_PASS_OR_FAIL = Metric(binary=True, doc="1 where the test's body passes")


class MarkedTest(Benchmark):
    """Ordinary tests as a benchmark, for the plan. Their bodies do the scoring."""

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


class Loader:
    """Loads each group of a run. Its methods raise `InputError`."""

    def __init__(self, config: pytest.Config, settings: CaseSettings) -> None:
        self._config, self._settings = config, settings
        self._fingerprints: dict[ModuleType, str] = {}

    def examples(self, group: Group, skipped: Collection[pytest.Item]) -> list[TestExample]:
        """The group's examples, but for those whose items are `skipped`."""
        note_environment()
        note_names(group.name)
        labels = labels_of(each.node_id for each in group.functions) if group.is_suite else {}
        examples = []
        for function in group.functions:
            try:
                if function.error:
                    raise InputError(function.error)
                if items := [item for item in function.items if item not in skipped]:
                    self._check(function, items)
                    variant = function.marker.variant or self._settings.variant
                    own = examples_of(function, items, variant, labels.get(function.node_id, ""))
                    examples += self._with_file_tag(own, group) if group.is_suite else own
            except InputError as error:
                raise InputError(f"{function.node_id}: {error}") from None
        return examples

    def benchmark(self, group: Group, examples: Sequence[TestExample]) -> tuple[LoadedBenchmark, list[Example]]:
        """The benchmark of these examples, and those of them that the run's options leave."""
        settings, ordered = self._settings, [each.example for each in examples]
        if settings.examples:  # people list their sets topic by topic, so the first few are no sample
            ordered = interleave(sorted(ordered, key=attrgetter("id")), lambda each: list(each.tags.values()), seed=0)
        benchmark = MarkedTest(ordered, _declared_metrics(group))
        loaded, kept = load_benchmark(
            group.name, benchmark, settings.examples, list_other_ids=False, only=settings.only
        )
        by_id, metrics = {each.example.id: each for each in examples}, list(loaded.planned.metrics)[1:]
        planned = []
        for example in loaded.planned.examples:
            _, origin, function, _ = by_id[example.id]
            unmeasured = [name for name in metrics if name not in (*function.marker.metrics, *example.criteria)]
            planned.append(replace(example, test=replace(origin, unmeasured=unmeasured) if unmeasured else origin))
        prints = sorted({self._fingerprint(function.items[0]) for function in group.functions})
        code = prints[0] if len(prints) == 1 else digest(prints)
        return replace(loaded, planned=replace(loaded.planned, examples=planned, fingerprint=code)), kept

    def _check(self, function: Function, items: Sequence[pytest.Function]) -> None:
        if {"eval_example", "eval_response", "eval_grade"} & set(items[0].fixturenames):
            raise InputError("with eval_response the marker takes one benchmark, as in @pytest.mark.cutscore('fox')")
        if self._settings.rollouts > 1 and not any(map(rollout_of, items)):
            raise InputError(
                "pytest cannot repeat it, as --eval-rollouts asks. Mark the whole of a plain function or method, "
                "and not one of a unittest.TestCase."
            )
        if function.marker.concurrent:
            check_can_run_ahead(items[0])

    def _with_file_tag(self, examples: Sequence[TestExample], group: Group) -> list[TestExample]:
        function = examples[0].function
        file = function.node_id.partition("::")[0]
        if group.suite:
            path, folder = function.items[0].path, group.suite.location(self._config)
            file = path.name if path == folder else path.relative_to(folder).as_posix()
        return [
            each._replace(example=replace(each.example, tags={"file": file, **each.example.tags})) for each in examples
        ]

    def _fingerprint(self, item: pytest.Function) -> str:
        """A digest of the test's file, the project's plugins that serve it, and the modules that they import."""
        if item.module not in self._fingerprints:
            modules = filter(inspect.ismodule, self._config.pluginmanager.get_plugins())
            plugins = [each for each in modules if each.__file__ and _serves(Path(each.__file__), item.path)]
            self._fingerprints[item.module] = digest(sorted(map(fingerprint, [item.module, *plugins])))
        return self._fingerprints[item.module]


def marker_gates(group: Group, planned: Collection[str]) -> list[str]:
    """The gates of the group's markers. In a suite each is for the marked tests, unless its marker names the suite.

    `planned` are the node ids of the functions that have an example.
    """
    gates, metrics = [], {"reward", *_declared_metrics(group)}
    for function in group.functions:
        for node, mark in reversed(function.marks):
            if "gate" not in mark.kwargs:
                continue
            scope = function.node_id if isinstance(node, pytest.Item) else node.nodeid
            if not group.is_suite or "name" in mark.kwargs:
                gates += whole_gates(mark.kwargs["gate"], group.name, metrics)
            elif function.node_id in planned:
                gates += whole_gates(mark.kwargs["gate"], group.name, metrics, scope)
    return list(dict.fromkeys(gates))


def check_parameters_exist(argument: str, names: Iterable[str | None], functions: Sequence[Function]) -> None:
    """Refuse a name that is no parameter of any of the functions. `argument` is what gave the names."""
    if not (wanted := set(filter(None, names))):
        return
    known = {name for each in functions for name in parameters_of(each.items[0])}
    if unknown := min(wanted - known, default=None):
        tests = functions[0].node_id if len(functions) == 1 else "any of the tests"
        raise InputError(
            f"{argument} names {unknown!r}, which is not a parameter of {tests}. {suggest(unknown, known)}"
        )


def _declared_metrics(group: Group) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for function in group.functions:
        for name, metric in function.marker.metrics.items():
            first = metrics.setdefault(name, metric)
            if (first.range, first.binary) != (metric.range, metric.binary):
                raise InputError(f"{function.node_id} declares {name} otherwise than another test of {group.name}")
    return metrics


def _serves(plugin: Path, test_file: Path) -> bool:
    """A conftest.py serves the tests below it, and a module named in `pytest_plugins` serves all."""
    return test_file.is_relative_to(plugin.parent) if plugin.name == "conftest.py" else not is_library(plugin)
