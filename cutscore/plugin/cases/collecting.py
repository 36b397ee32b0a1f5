"""Turns marked tests into cases, and the selected cases into what the controller must know."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from cutscore import catalog
from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError, suggest
from cutscore.core.escaping import one_line
from cutscore.core.images import Image
from cutscore.core.messages import images_in, replace_images
from cutscore.core.types import Example
from cutscore.fetching.requests import Request, image_reference
from cutscore.metrics.ordering import drawn_order
from cutscore.plugin.cases.local_benchmarks import LocalBenchmarks
from cutscore.plugin.cases.marker_arguments import whole_gates
from cutscore.plugin.cases.parameters import (
    PARAMETER,
    STASHED_CASE,
    Body,
    Case,
    CollectedCases,
    OrdinaryTest,
    Placeholder,
    case_of,
    is_ordinary,
    parameter_of,
    skip_in_other_shard,
)
from cutscore.plugin.cases.stages import fixtures_with_effects, is_patched, respond_last, stages_of
from cutscore.plugin.config.case_settings import CaseSettings
from cutscore.plugin.idle import skip_for_want_of_model
from cutscore.plugin.private import is_marked_not_to_run, remembered_failures
from cutscore.runs.planning import LoadedBenchmark, load_benchmark

_LONGEST_ID = 80
_DESELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "lf")


class Collector:
    """The plugin that loads each marked test's benchmark, and gives the test a parameter for each case."""

    def __init__(self, config: pytest.Config, settings: CaseSettings, *, in_worker: bool) -> None:
        self._config, self._settings, self._in_worker = config, settings, in_worker
        self.code = LocalBenchmarks()
        self.stages: dict[pytest.Item, int] = {}
        """Empty where all cases are of one stage."""
        self._loaded = self.code.loaded
        self._owners: dict[str, str] = {}
        self._first_error: str | None = None
        self._seed_origins: dict[str, str] = {}
        self._gates: list[str] = []
        self._has_errors = False
        self._needing_model: list[str] = []
        self._unknown_benchmarks: dict[str, str] = {}

    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.Module | None:
        """Give the tests of `cutscore run` the same node ids wherever the package is installed."""
        if self._settings.named and module_path.match("cutscore/plugin/cases/run_command.py"):
            return pytest.Module.from_parent(parent, path=module_path, nodeid="cutscore")
        return None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marks = list(metafunc.definition.iter_markers("cutscore"))[::-1]
        if not marks or is_ordinary(metafunc.definition):
            return
        if not self._settings.has_responses:
            self._note_needs_model(metafunc.definition, marks)
            return
        named = [mark.args for mark in marks] == [(...,)]
        specs = [((name,), {}) for name in self._settings.named] if named else [(m.args, m.kwargs) for m in marks]
        parameters = [value for args, kwargs in specs for value in self._expand(metafunc, args, dict(kwargs), named)]
        if PARAMETER not in metafunc.fixturenames:
            metafunc.fixturenames.append(PARAMETER)
        respond_last(metafunc)
        ids = [self._id(value, with_name=named or len(specs) > 1) for value in parameters]
        metafunc.parametrize(PARAMETER, parameters, ids=ids, indirect=True)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if not self._settings.has_responses and item.get_closest_marker("cutscore") and not is_ordinary(item):
            skip_for_want_of_model(item)
        if value := case_of(item):
            item.extra_keyword_matches.add(_name_of(value))
            if isinstance(value, Placeholder):
                skip_in_other_shard(item, value.name)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_errors |= report.failed

    def pytest_runtest_logstart(self) -> None:
        self.code.release_examples()

    def finish(self, items: list[pytest.Item], ordinary: Sequence[OrdinaryTest]) -> CollectedCases:
        """Describes the selected tests of both kinds, which it may narrow down or put in another order.

        Raises `InputError`.
        """
        for test in ordinary:
            self._add_ordinary(test)
        for item in items:
            if error := self._unknown_benchmarks.get(item.nodeid.partition("[")[0]):
                raise InputError(error)
            is_unexpanded = not case_of(item) and item.get_closest_marker("cutscore") and not is_ordinary(item)
            if is_unexpanded and self._settings.has_responses:
                raise InputError(f"{item.nodeid} cannot be parametrized; mark a plain test function with cutscore")
        if self._settings.only:
            self._keep_only(items)
        stages = list(stages_of(items, in_worker=self._in_worker))
        if drawn := self._settings.drawn_order:
            self._shuffle(items, stages, drawn.seed)
        if any(stages):
            self.stages = dict(zip(items, stages, strict=True))
        return self._describe(items, [*self._gates, *(gate for test in ordinary for gate in test.gates)])

    def _note_needs_model(self, test: pytest.Item, marks: Sequence[pytest.Mark]) -> None:
        for mark in (mark for mark in marks if mark.args):
            try:
                kind = catalog.find(mark.args[0], test.path.parent, self._config.rootpath)
                self._needing_model.append(name := mark.kwargs.get("name", kind.name))
                if "gate" not in kind.model_fields:
                    self._gates += whole_gates(mark.kwargs.get("gate", ()), name, ())
            except InputError as error:  # it may be an ordinary test, whose name= was left out
                self._unknown_benchmarks[test.nodeid] = f"{test.nodeid}: {error}"

    def _add_ordinary(self, test: OrdinaryTest) -> None:
        if test.loaded:
            self._claim(test.name, test.source)
            self._loaded[test.name] = test.loaded
            self.code.examples[test.name] = {example.id: example for example in test.examples}

    def _claim(self, name: str, test: str) -> None:
        if name in self._owners:
            where = (
                f"{name} is named twice" if self._settings.named else f"{self._owners[name]} and {test} both run {name}"
            )
            raise InputError(f"{where}; a marker's name=... tells them apart")
        self._owners[name] = test

    def _keep_only(self, items: list[pytest.Item]) -> None:
        wanted = [item for item in items if isinstance(value := case_of(item), Case) or (value and value.error)]
        found = {id_ for examples in self.code.examples.values() for id_ in examples}
        for id_ in self._settings.only:
            if id_ not in found:
                known = [other for loaded in self._loaded.values() for other in loaded.other_ids]
                raise InputError(
                    self._first_error or f"--eval-only: there is no example {id_!r}. {suggest(id_, known)}"
                )
        items[:] = wanted

    def _shuffle(self, items: list[pytest.Item], stages: Sequence[int], seed: int) -> None:
        """Into the drawn order. Within a stage the benchmarks take turns, so that any of them can end the run soon."""
        ranks = {
            (name, id_): rank
            for name, examples in self.code.examples.items()
            for rank, id_ in enumerate(drawn_order(list(examples), seed, name))
        }
        keys = {at: case.key for at, item in enumerate(items) if isinstance(case := case_of(item), Case)}
        # An ordinary test's cases stay together, or its wider fixtures would be set up again and again.
        firsts: dict[str, int] = {}
        groups = {
            at: firsts.setdefault(key.benchmark, at) if STASHED_CASE in items[at].stash else len(items)
            for at, key in keys.items()
        }
        order = sorted(keys, key=lambda at: (stages[at], groups[at], ranks[keys[at][:2]], keys[at]))
        for place, item in zip(keys, [items[at] for at in order], strict=True):
            items[place] = item

    def _expand(
        self, metafunc: pytest.Metafunc, args: Sequence[Any], kwargs: dict[str, Any], named: bool
    ) -> list[Case] | list[Placeholder]:
        test, name = metafunc.definition.nodeid, kwargs.pop("name", None)
        try:
            if len(args) != 1:
                raise InputError(f"{test}: the cutscore marker takes one benchmark, as in @pytest.mark.cutscore('fox')")
            here = [self._config.invocation_params.dir] if named else [metafunc.definition.path.parent]
            kind = catalog.find(args[0], *here, self._config.rootpath)
            name = kind.name if name is None else name
            self._claim(name, test)
            if self._first_error and not self._may_deselect():
                return [Placeholder(name=name, error=self._first_error)]  # no use in loading more
            gate = () if "gate" in kind.model_fields else kwargs.pop("gate", ())
            self._loaded[name], examples = self._load(name, kind, kwargs)
            self._gates += whole_gates(gate, name, self._loaded[name].planned.metrics)
        except InputError as error:
            name = str(name or (getattr(args[0], "__name__", args[0]) if args else "benchmark"))
            self._first_error = self._first_error or str(error)
            return [Placeholder(name=name, error=str(error))]
        return list(self._cases(self._loaded[name], examples)) or [Placeholder(name=name)]

    def _load(
        self, name: str, kind: type[Benchmark], marked: Mapping[str, Any]
    ) -> tuple[LoadedBenchmark, list[Example]]:
        settings = self._settings
        benchmark, seed_origin = settings.build(name, kind, marked)
        if settings.asks_server and (cause := benchmark._unfit_for_server()):
            raise InputError(cause)
        if seed_origin:
            self._seed_origins[name] = seed_origin
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():  # a download shows its progress
            return load_benchmark(
                name, benchmark, settings.examples, list_other_ids=settings.reads_file, only=settings.only
            )

    def _cases(self, loaded: LoadedBenchmark, examples: Sequence[Example]) -> Iterator[Case]:
        by_id = self.code.examples[loaded.planned.name] = {example.id: example for example in examples}
        for key in loaded.planned.cases(self._settings.rollouts, self._settings.shard):
            yield Case(loaded=loaded, example=by_id[key.id], key=key)

    def _id(self, value: Case | Placeholder, *, with_name: bool) -> str:
        if isinstance(value, Placeholder):
            return value.name
        prefix = f"{value.key.benchmark}-" if with_name else ""
        suffix = f"-r{value.key.rollout}" if self._settings.rollouts > 1 else ""
        return prefix + one_line(value.key.id, _LONGEST_ID) + suffix

    def _describe(self, items: Sequence[pytest.Item], marker_gates: Sequence[str]) -> CollectedCases:
        selected = [(item, value) for item in items if (value := case_of(item))]
        for _, value in selected:
            if isinstance(value, Placeholder) and value.error:
                raise InputError(value.error)
        if not items and self._first_error:
            raise InputError(self._first_error)
        # With no test at all, nothing was chosen over anything else, so all gates stand, and fail.
        names = {_name_of(value) for _, value in selected} if items else self._loaded
        chosen = {name: loaded for name, loaded in self._loaded.items() if name in names}
        kinds = {name: type(loaded.benchmark) for name, loaded in chosen.items()}
        cases = [(item, value) for item, value in selected if isinstance(value, Case)]
        tests = {case.key.benchmark: item for item, case in cases if parameter_of(item)}
        functions = {(item.parent, getattr(item, "originalname", None)): item for item, _ in cases}
        alone = self._asked_one_at_a_time(tests) if self._settings.calls_function else {}
        stages = [case.key if case.key.benchmark in alone else self.stages.get(item) for item, case in cases]
        return CollectedCases(
            benchmarks={name: loaded.planned for name, loaded in chosen.items()},
            names=list(self._owners),
            may_lack_benchmarks=self._has_errors or self._reruns_failures(),
            requests=self._requests(cases),
            bodies=[
                Body(at, case.key, case.concurrent_test)
                for at, (item, case) in enumerate(cases)
                if STASHED_CASE in item.stash
            ],
            marker_gates=marker_gates,
            needing_model=self._needing_model,
            stage_starts=[at for at, (before, stage) in enumerate(pairwise(stages), 1) if stage != before],
            with_fixtures=[name for name, item in tests.items() if fixtures_with_effects(item)],
            has_fixtures=any(map(fixtures_with_effects, functions.values())),
            seed_origins={name: origin for name, origin in self._seed_origins.items() if name in chosen},
            unused_arguments=self._settings.unused_arguments(kinds, self._owners) if chosen else {},
            notices=[
                f"{name} calls the function for one case at a time, inside its fixture {fixture}. "
                "With a wider scope for that fixture, the calls would run side by side."
                for name, fixture in alone.items()
            ],
            warnings=[f"{name}: {text}" for name, each in chosen.items() for text in each.benchmark.report_warnings()],
            has_episodes=any(loaded.has_episodes for loaded in chosen.values()),
        )

    def _asked_one_at_a_time(self, tests: Mapping[str, pytest.Item]) -> dict[str, str]:
        """By benchmark, a fixture that lasts for one case, so that a `python:` model is called for one at a time."""
        found = {}
        for name, item in tests.items():
            if is_patched(item):
                raise InputError(
                    f"{name} is decorated with mock.patch, which takes effect only after the python: model has "
                    "answered. Patch in a fixture instead."
                )
            for fixture, scope in fixtures_with_effects(item).items():
                if self._in_worker:
                    raise InputError(
                        f"{name} uses the fixture {fixture}, which xdist sets up in its workers, while the python: "
                        "model runs in the controller. Run it without -n; the calls run side by side all the same."
                    )
                if scope == "function":
                    found[name] = fixture
        return found

    def _requests(self, cases: Sequence[tuple[pytest.Item, Case]]) -> list[Request]:
        numbers: dict[Image, int] = {}

        def reference(image: Image) -> dict[str, Any]:
            return image_reference(image, numbers.setdefault(image, len(numbers)))

        requests: list[Request] = []
        seen = set()
        for item, case in cases:
            if case.key in seen:
                raise InputError(
                    f"{item.nodeid} repeats the case {case.key}. A test may be collected only once, and a benchmark's "
                    "takes no other parameters. To sweep an argument, stack markers with name=...; to repeat, use "
                    "--eval-rollouts."
                )
            seen.add(case.key)
            case.position = len(requests)
            if STASHED_CASE in item.stash:
                requests.append(Request(key=case.key, messages=(), ahead=False))
                continue
            example = case.example
            assert example
            messages = example.messages
            if any(images_in(messages)):
                messages = replace_images(messages, reference)
            requests.append(
                Request(
                    key=case.key,
                    messages=messages,
                    ahead=_will_ask(item),
                    tools=example.tools,
                    episode=case.loaded.has_episodes,
                    criteria=example.criteria or None,
                    target=example.target if example.criteria else None,
                )
            )
        self.code.images = list(numbers)
        return requests

    def _may_deselect(self) -> bool:
        by_option = any(self._config.getoption(name, None) for name in _DESELECTING_OPTIONS)
        return by_option or any("::" in argument for argument in self._config.args)

    def _reruns_failures(self) -> bool:
        return bool(self._config.getoption("lf", False) and remembered_failures(self._config))


def _name_of(value: Case | Placeholder) -> str:
    return value.name if isinstance(value, Placeholder) else value.key.benchmark


def _will_ask(item: pytest.Item) -> bool:
    return "eval_response" in getattr(item, "fixturenames", ()) and not is_marked_not_to_run(item)
