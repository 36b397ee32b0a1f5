"""Finds ordinary tests with all their sets of parameters, before `-k` or a node id has left any out."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from cutscore.core.errors import InputError
from cutscore.core.key_shapes import masked
from cutscore.plugin.cases.marker_arguments import read_marker
from cutscore.plugin.cases.parameters import (
    PARAMETER,
    STASHED_CASE,
    Case,
    Function,
    OrdinaryTest,
    Parametrization,
    Placeholder,
    is_ordinary,
    skip_in_other_shard,
)
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.config.suites import Suite
from cutscore.plugin.ordinary.examples import TestExample, rollout_of
from cutscore.plugin.ordinary.grouping import Group, groups_of
from cutscore.plugin.ordinary.loading import Loader, check_parameters_exist, marker_gates
from cutscore.plugin.ordinary.unopened import Place, Unopened
from cutscore.plugin.private import is_marked_not_to_run
from cutscore.runs.aligning import origin_of
from cutscore.runs.codec import digest
from cutscore.runs.records import CaseKey

_REMEMBERING_OPTIONS = ("lf", "stepwise", "stepwise_skip")


class OrdinaryCollector:
    """The plugin that gives each item of an ordinary test its case, and drops those outside this run's part."""

    def __init__(self, config: pytest.Config, settings: CaseSettings) -> None:
        self._config, self._settings = config, settings
        self._loader = Loader(config, settings)
        self._suites = {suite.location(config): suite for suite in settings.suites}
        self._suite_by_path: dict[Path, Suite | None] = {}
        self._functions: dict[str, Function] = {}
        self._parametrizing: Function | None = None
        self.unopened = Unopened(config)
        self.tests: list[OrdinaryTest] = []
        self.skipped_by_mark: list[str] = []
        self.deselected_names: list[str] = []
        """Of the benchmarks that could not have run, and that the user left out anyway."""

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None]:
        self._parametrizing = function = self._function_of(metafunc.definition)
        if not function:
            return (yield)
        parametrize, function.parametrizations = metafunc.parametrize, []

        def noted(argnames: str | Sequence[str], *args: Any, **kwargs: Any) -> None:
            names = argnames.replace(",", " ").split() if isinstance(argnames, str) else argnames
            function.parametrizations.append(Parametrization(names, callable(kwargs.get("ids"))))
            parametrize(argnames, *args, **kwargs)

        metafunc.parametrize = noted  # type: ignore[method-assign]
        yield
        if self._settings.rollouts > 1:  # last, so that it ends the id
            rollouts = range(self._settings.rollouts)
            metafunc.fixturenames.append(PARAMETER)
            parametrize(PARAMETER, rollouts, ids=[f"r{rollout}" for rollout in rollouts])

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_parametrize_id(self, val: object, argname: str) -> str | None:
        """pytest calls this only for a value that has no explicit id."""
        if self._parametrizing:
            self._parametrizing.unnamed.add((argname, id(val)))
            if isinstance(val, str) and masked(val) != val:  # pytest prints ids, and junit keeps them
                return f"{argname}-{digest(val)[:8]}"
        return None

    # Innermost, since `--lf` removes items in a wrapper of this hook.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self.unopened.note(collector, report)
        for node in report.result:
            if isinstance(node, pytest.Function) and node.parent is collector and (function := self._function_of(node)):
                _add_item(function, node)
        return report

    # Outermost, so as to see the tests both before and after every other plugin has selected.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        groups = groups_of([function for function in self._functions.values() if function.items])
        for group in groups:
            for item in _items_of(group):
                item.extra_keyword_matches.add(group.name)
        yield
        selected, left_out = set(items), self.unopened.left_out() if self._suites else []
        self.skipped_by_mark += [each.nodeid for each in self.unopened.skipped if self._suite_of(each)]
        dropped = {item for group in groups for item in self._assign_cases(group, selected, left_out)} & selected
        if dropped:
            items[:] = [item for item in items if item not in dropped]
            self._config.hook.pytest_deselected(items=list(dropped))

    def check(self, items: Sequence[pytest.Item]) -> None:
        """Refuse what would otherwise be ignored in silence: a marker that was not read, a suite or a variant."""
        for item in filter(is_ordinary, items):
            function = self._functions.get(_function_id(item))
            if not function or list(item.iter_markers("cutscore")) != [mark for _, mark in function.marks]:
                raise InputError(
                    f"{item.nodeid} has a cutscore marker of its own, from pytest.param or a hook. "
                    "Put the marker on the function, its class or its module."
                )
        functions = [function for function in self._functions.values() if function.items]
        if self._settings.named or any(map(self._may_hold_examples, self.unopened.left_out())):
            return
        for suite in self._suites.values():
            is_skipped = any(self._suite_of(each) == suite for each in self.unopened.skipped)
            if not is_skipped and not any(function.suite == suite for function in functions):
                raise InputError(f"the suite {suite.path} has no test that pytest collected")
        if functions:
            variants = [self._settings.variant, *(function.marker.variant for function in functions)]
            check_parameters_exist("the variant", variants, functions)

    def _function_of(self, test: pytest.Function) -> Function | None:
        """The function of an ordinary test's item or definition. None for any other test."""
        node_id = _function_id(test)
        if node_id not in self._functions:
            suite = self._suite_of(test)
            if not (is_ordinary(test) or (suite and not test.get_closest_marker("cutscore"))):
                return None
            self._functions[node_id] = Function(node_id=node_id, suite=suite)
        return self._functions[node_id]

    def _suite_of(self, node: pytest.Item | pytest.Collector) -> Suite | None:
        """The innermost suite that holds the node."""
        if node.path not in self._suite_by_path:
            holders = (self._suites[path] for path in (node.path, *node.path.parents) if path in self._suites)
            self._suite_by_path[node.path] = next(holders, None)
        return self._suite_by_path[node.path]

    def _may_hold_examples(self, place: Place) -> bool:
        """Whether it may have tests of a suite. With no suite, any may have marked ones."""
        return not self._suites or any(_overlap(place.path, location) for location in self._suites)

    def _assign_cases(
        self, group: Group, selected: Collection[pytest.Item], left_out: Sequence[Place]
    ) -> list[pytest.Item]:
        """Returns the items that are beyond `--eval-examples`, or in another shard."""
        items = _items_of(group)
        test = OrdinaryTest(source=group.suite.path if group.suite else group.functions[0].node_id, name=group.name)
        skipped = set(filter(is_marked_not_to_run, items))
        self.skipped_by_mark += [
            _function_id(item) for item in items if item in skipped and item in selected and not rollout_of(item)
        ]
        try:
            examples = self._loader.examples(group, skipped)
            test = self._load(test, group, examples, selected, left_out)
        except InputError as error:
            for item in items:
                item.stash[STASHED_CASE] = Placeholder(name=group.name, error=str(error))
            examples = []
        self.tests.append(test)
        if test.loaded:
            return self._stash_cases(test, examples, selected)
        if not any(item in selected for item in items):
            self.deselected_names.append(group.name)
        return []

    def _load(
        self,
        test: OrdinaryTest,
        group: Group,
        examples: Sequence[TestExample],
        selected: Collection[pytest.Item],
        left_out: Sequence[Place],
    ) -> OrdinaryTest:
        why_part = None
        if group.suite:
            location = group.suite.location(self._config)
            missing = (each.nodeid for each in left_out if _overlap(each.path, location))
            why_part = next((f"{node_id} was not collected" for node_id in missing), None)
        chosen = [each for each in examples if any(item in selected for item in each.items)]
        is_users_choice = not any(self._config.getoption(name, False) for name in _REMEMBERING_OPTIONS)
        if self._settings.partial and is_users_choice and 0 < len(chosen) < len(examples):
            examples, why_part = chosen, why_part or "some of its tests were deselected"
        if not why_part:
            markers = [function.marker for function in group.functions]
            check_parameters_exist("tags", (tag for each in markers for tag in each.tags), group.functions)
            check_parameters_exist("cluster", (each.cluster for each in markers), group.functions)
        if not examples:
            return replace(test, gates=marker_gates(group, ()))
        loaded, kept = self._loader.benchmark(group, examples)
        gates = marker_gates(group, {origin_of(example).function for example in loaded.planned.examples})
        loaded = replace(loaded, planned=replace(loaded.planned, why_part=why_part))
        return replace(test, gates=gates, loaded=loaded, examples=kept)

    def _stash_cases(
        self, test: OrdinaryTest, examples: Sequence[TestExample], selected: Collection[pytest.Item]
    ) -> list[pytest.Item]:
        assert test.loaded
        wanted = set(test.loaded.planned.cases(self._settings.rollouts, self._settings.shard))
        dropped: list[pytest.Item] = []
        for example, _, function, items in examples:
            for item in items:
                if (key := CaseKey(test.name, example.id, rollout_of(item))) in wanted:
                    item.stash[STASHED_CASE] = Case(loaded=test.loaded, example=example, key=key, function=function)
                elif item in selected:
                    dropped.append(item)
        if dropped and not wanted:  # one item stays, by which the benchmark is still selected
            kept = dropped.pop()
            kept.stash[STASHED_CASE] = Placeholder(name=test.name)
            skip_in_other_shard(kept, test.name)
        return dropped


def _add_item(function: Function, item: pytest.Function) -> None:
    if function.suite and not item.get_closest_marker("cutscore"):
        item.add_marker("cutscore")
    if not function.items:
        function.marks = list(item.iter_markers_with_node("cutscore"))
        try:
            function.marker = read_marker(mark for _, mark in function.marks)
        except InputError as error:
            function.error = str(error)
    function.items.append(item)


def _items_of(group: Group) -> list[pytest.Function]:
    return [item for function in group.functions for item in function.items]


def _function_id(item: pytest.Item) -> str:
    """The node id without the parameters."""
    return f"{item.parent and item.parent.nodeid}::{getattr(item, 'originalname', item.name)}"


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
