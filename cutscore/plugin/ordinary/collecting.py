"""Finds ordinary tests with all their sets of parameters, before `-k` or a node id has left any out."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from types import ModuleType

import pytest

from cutscore.core.errors import InputError
from cutscore.core.key_shapes import masked
from cutscore.core.types import Example
from cutscore.metrics.ordering import interleave
from cutscore.plugin.cases.parameters import PARAMETER, STASHED_CASE, Case, OrdinaryTest, Placeholder, is_ordinary
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.ordinary.concurrent import check_can_run_ahead
from cutscore.plugin.ordinary.examples import MarkedTest, examples_of, pytest_id_of, rollout_of
from cutscore.plugin.ordinary.marker_arguments import MarkerArguments, default_name, read_marker
from cutscore.plugin.private import is_marked_not_to_run
from cutscore.project_code import fingerprint, is_library, own_source
from cutscore.runs.codec import digest
from cutscore.runs.planning import load_benchmark
from cutscore.runs.records import CaseKey


class OrdinaryCollector:
    """The plugin that gives each item of an ordinary test its case, and drops those outside this run's part."""

    def __init__(self, config: pytest.Config, settings: CaseSettings) -> None:
        self._config, self._settings = config, settings
        self.tests: dict[str, OrdinaryTest] = {}
        self._skipped_files: list[Path] = []
        self._passed_over_files: list[Path] = []
        self._marks: dict[str, list[pytest.Mark]] = {}
        self._unnamed: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
        self._parametrizing: str | None = None
        self._fingerprints: dict[ModuleType, str] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None]:
        ordinary = is_ordinary(metafunc.definition)
        self._parametrizing = metafunc.definition.nodeid if ordinary else None
        yield
        if ordinary and (rollouts := range(self._settings.rollouts))[1:]:  # last, so that it ends the id
            metafunc.fixturenames.append(PARAMETER)
            metafunc.parametrize(PARAMETER, rollouts, ids=[f"r{rollout}" for rollout in rollouts])

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_parametrize_id(self, val: object, argname: str) -> str | None:
        """pytest calls this only for a value that has no explicit id."""
        if self._parametrizing:
            self._unnamed[self._parametrizing].add((argname, id(val)))
            if isinstance(val, str) and masked(val) != val:  # pytest prints ids, and junit keeps them
                return f"{argname}-{digest(val)[:8]}"
        return None

    # Innermost, since `--lf` removes items in a wrapper of this hook.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.skipped:
            self._skipped_files += _files_of(collector)
        elif report.passed and not report.result and self._config.getoption("lf", False):
            self._passed_over_files += _files_of(collector)
        by_test: defaultdict[str, list[pytest.Item]] = defaultdict(list)
        for node in report.result:
            if isinstance(node, pytest.Function) and node.parent is collector and is_ordinary(node):
                by_test[_test_id(node)].append(node)
        dropped = {item for nodeid, items in by_test.items() for item in self._assign_cases(nodeid, items)}
        report.result[:] = [node for node in report.result if node not in dropped]
        return report

    def check_markers(self, items: Iterable[pytest.Item]) -> None:
        """Refuse a marker that was not read, since its gate would be ignored."""
        for item in items:
            if is_ordinary(item) and list(item.iter_markers("cutscore")) != self._marks.get(_test_id(item)):
                raise InputError(
                    f"{item.nodeid} has a cutscore marker of its own, from pytest.param or a hook. "
                    "Put the marker on the function, its class or its module."
                )

    def deselected_names(self, items: Iterable[pytest.Item]) -> list[str]:
        """The names of the tests that could not have run, and that the user left out anyway."""
        selected = set(map(_test_id, items))
        return [test.name for test in self.tests.values() if not (test.loaded or test.nodeid in selected)]

    def unopened_marked_file(self) -> str | None:
        """A file that uses the marker and was skipped, or gives it a gate and was passed over by `--lf`.

        Nothing else knows of the gates in those, and they cannot be run to find out more.
        """
        files = [file for file in self._skipped_files if _markers_in(file)]
        files += [file for file in self._passed_over_files if any(map(_may_have_gate, _markers_in(file)))]
        return files[0].name if files else None

    def _assign_cases(self, nodeid: str, items: Sequence[pytest.Item]) -> Iterable[pytest.Item]:
        """Returns the items that are beyond `--eval-examples`, or in another shard."""
        self._marks[nodeid] = list(items[0].iter_markers("cutscore"))
        planned = [item for item in items if not is_marked_not_to_run(item)]
        try:
            marker = read_marker(items[0])
            test, by_pytest_id = self._load(nodeid, marker, planned)
        except InputError as error:
            for item in items:
                item.stash[STASHED_CASE] = Placeholder(name=default_name(item), error=f"{nodeid}: {error}")
            self.tests[nodeid] = OrdinaryTest(nodeid=nodeid, name=default_name(items[0]))
            return ()
        self.tests[nodeid] = test
        if not test.loaded:
            return ()
        wanted = set(test.loaded.planned.cases(self._settings.rollouts, self._settings.shard))
        dropped = []
        for item in planned:
            example = by_pytest_id[pytest_id_of(item)]
            if (key := CaseKey(test.name, example.id, rollout_of(item))) in wanted:
                item.stash[STASHED_CASE] = Case(loaded=test.loaded, example=example, key=key, marker=marker)
            else:
                dropped.append(item)
        if not wanted:  # one item stays, by which the user can still select the benchmark
            dropped.pop().stash[STASHED_CASE] = Placeholder(name=test.name)
        return dropped

    def _load(
        self, nodeid: str, marker: MarkerArguments, items: Sequence[pytest.Item]
    ) -> tuple[OrdinaryTest, dict[str, Example]]:
        settings = self._settings
        test = OrdinaryTest(nodeid=nodeid, name=marker.name, gates=marker.whole_gates())
        if not items:
            return test, {}
        first = items[0]
        assert isinstance(first, pytest.Function)
        if {"eval_example", "eval_response", "eval_grade"} & set(first.fixturenames):
            raise InputError("with eval_response the marker takes one benchmark, as in @pytest.mark.cutscore('fox')")
        if settings.rollouts > 1 and not any(map(rollout_of, items)):
            raise InputError(
                "pytest cannot repeat it, as --eval-rollouts asks. Mark the whole of a plain function or method, "
                "and not one of a unittest.TestCase."
            )
        if marker.concurrent:
            check_can_run_ahead(first)
        by_pytest_id = examples_of([item for item in items if not rollout_of(item)], marker, self._unnamed[nodeid])
        ordered = list(by_pytest_id.values())
        if settings.examples:  # people list their sets topic by topic, so the first few are no sample
            ordered = interleave(sorted(ordered, key=attrgetter("id")), lambda each: list(each.tags.values()), seed=0)
        benchmark = MarkedTest(ordered, marker.metrics)
        loaded, examples = load_benchmark(
            marker.name, benchmark, settings.examples, list_other_ids=False, only=settings.only
        )
        planned = replace(loaded.planned, fingerprint=self._fingerprint(first), body_digest=_body_digest(first))
        return replace(test, loaded=replace(loaded, planned=planned), examples=examples), by_pytest_id

    def _fingerprint(self, item: pytest.Function) -> str:
        """A digest of the test's file, the project's plugins that serve it, and the modules that they import."""
        if item.module not in self._fingerprints:
            modules = filter(inspect.ismodule, self._config.pluginmanager.get_plugins())
            plugins = [each for each in modules if each.__file__ and _serves(Path(each.__file__), item.path)]
            self._fingerprints[item.module] = digest(sorted(map(fingerprint, [item.module, *plugins])))
        return self._fingerprints[item.module]


def _test_id(item: pytest.Item) -> str:
    """The node id without the parameters."""
    return f"{item.parent and item.parent.nodeid}::{getattr(item, 'originalname', item.name)}"


def _files_of(collector: pytest.Collector) -> list[Path]:
    if isinstance(collector, pytest.Directory):
        return sorted(collector.path.rglob("*.py"))
    return [collector.path] if isinstance(collector, pytest.Module) else []


def _markers_in(file: Path) -> list[ast.AST]:
    """Each `mark.cutscore` in the file's own code, and each call of it."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):
        return []
    return [node for node in nodes if _is_marker(node.func if isinstance(node, ast.Call) else node)]


def _is_marker(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "cutscore" and ast.unparse(node.value).endswith("mark")


def _may_have_gate(marker: ast.AST) -> bool:
    return isinstance(marker, ast.Call) and any(keyword.arg in ("gate", None) for keyword in marker.keywords)


def _serves(plugin: Path, test_file: Path) -> bool:
    """A conftest.py serves the tests below it, and a module named in `pytest_plugins` serves all."""
    return test_file.is_relative_to(plugin.parent) if plugin.name == "conftest.py" else not is_library(plugin)


def _body_digest(item: pytest.Function) -> str:
    """A digest of the function from `def` on, since a decorator may list the parameters."""
    source = own_source(item.function)
    return digest(source[source.find(f"def {item.originalname}") :])
