"""Runs the bodies of a test with `concurrent=True` side by side, ahead of the items that report them."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

import pytest

from cutscore.core.errors import InputError
from cutscore.core.redaction import note_environment
from cutscore.fetching.fetcher import ReplyBatch
from cutscore.models.user_code import call_user
from cutscore.plugin.background_loop import background_loop
from cutscore.plugin.cases.parameters import Case
from cutscore.plugin.cases.stages import fixtures_with_effects, is_patched
from cutscore.plugin.ordinary.examples import parameters_of
from cutscore.plugin.ordinary.recording import Recorder
from cutscore.plugin.ordinary.stray_failures import StrayFailures
from cutscore.plugin.ordinary.watching import CallWatcher
from cutscore.plugin.private import fixtures_of

_RECORD = "eval_record"
_SET_UP_METHODS = ("_xunit_setup_function", "_xunit_setup_method", "_unittest")


def check_can_run_ahead(item: pytest.Function) -> None:
    """Refuse a test whose body needs something that exists only while pytest runs its own item."""
    parameters, fixtures = parameters_of(item), fixtures_of(item)
    in_use = {*_argument_names(item), *fixtures_with_effects(item)} - {_RECORD}
    in_use |= {name for mark in item.iter_markers("usefixtures") for name in mark.args}
    for name in sorted(in_use):
        definition = fixtures[name][-1] if name in fixtures else None
        is_pytests = not definition or definition.func.__module__.startswith("_pytest.")
        if name in parameters and is_pytests:
            continue  # a plain parameter
        if name == "anyio_backend" and parameters.get(name, "asyncio") == "asyncio":
            continue
        if not definition or (is_pytests and definition.scope == "function"):
            cause = "it lasts for one case. Do without it"
        elif definition.scope == "function":
            cause = "it lasts for one case. Give it a wider scope"
        elif name in parameters:
            cause = "it differs from case to case. Pass the value as a plain parameter"
        elif _is_async(definition.func):
            cause = "it belongs to another event loop than the bodies. Make it a plain fixture"
        else:
            continue
        raise InputError(f"concurrent=True cannot go with the fixture {name}: {cause}, or drop concurrent=True.")
    if any(name.startswith(_SET_UP_METHODS) for name in item.fixturenames):
        raise InputError("concurrent=True cannot go with a set-up method that runs for each case")
    if item.get_closest_marker("django_db") or is_patched(item):
        raise InputError("concurrent=True cannot go with django_db or mock.patch, which last for one case")


class BodyHost:
    """Runs the bodies that the controller gives this process, while it has their test's fixtures set up."""

    def __init__(self, config: pytest.Config, timeout: float, watcher: CallWatcher) -> None:
        self._config, self._timeout, self._watcher = config, timeout, watcher
        self._cases: dict[int, tuple[pytest.Function, Case, Callable[..., Any]]] = {}
        self.fixture_values: Mapping[str, object] = {}
        """Those of the item that pytest is running. All are of a wider scope, so they serve every case."""

    def add(self, item: pytest.Function, case: Case) -> None:
        """Keep the test's function now, before an async plugin wraps it."""
        if not self._cases:
            self._strays = StrayFailures(self._config)
        self._cases[case.position] = item, case, item.obj

    def start(self, position: int) -> Future[ReplyBatch]:
        """Start the case's body. The future gives its reply, or says that it skipped."""
        return asyncio.run_coroutine_threadsafe(self._run(position, self.fixture_values), background_loop())

    async def _run(self, position: int, fixture_values: Mapping[str, object]) -> ReplyBatch:
        item, case, function = self._cases[position]
        recorder = Recorder(item, case)
        values = {**fixture_values, **parameters_of(item), _RECORD: recorder.record}
        body = partial(function, **{name: values[name] for name in _argument_names(item)})
        self._strays.bodies_running += 1
        self._strays.watch_threads()
        started = time.perf_counter()
        is_late = False
        try:
            with self._watcher.watching(recorder):
                async with asyncio.timeout(self._timeout):
                    catching = _caught_async if inspect.iscoroutinefunction(function) else _caught
                    raised = await call_user(catching, body, caller=recorder)
        except TimeoutError:
            raised, is_late = TimeoutError(f"the body did not return within --eval-timeout={self._timeout:g}"), True
        recorder.seconds = time.perf_counter() - started
        self._strays.bodies_running -= 1
        recorder.mistake = recorder.mistake or self._strays.mistake
        note_environment()
        if isinstance(raised, pytest.skip.Exception):
            self._watcher.disown(recorder)
            return ReplyBatch(skip=str(raised))
        if raised:
            recorder.note_exception(raised, in_body=not is_late)
        else:
            recorder.check_recorded()
        return ReplyBatch(replies=[recorder.reply()])


def _argument_names(item: pytest.Function) -> list[str]:
    parameters = inspect.signature(item.obj).parameters.values()
    return [each.name for each in parameters if each.default is each.empty and each.name in item.fixturenames]


def _is_async(function: Callable[..., Any]) -> bool:
    inner = inspect.unwrap(function)
    return inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)


def _caught(body: Callable[[], object]) -> BaseException | None:
    try:
        returned = body()
    except BaseException as error:  # pytest.fail and pytest.skip too
        return error
    # Else a plain wrapper around an async body would pass without running it.
    if inspect.isawaitable(returned):
        return _caught_async(lambda: returned)  # type: ignore[return-value]
    return error_if_value(returned)


async def _caught_async(body: Callable[[], Any]) -> BaseException | None:
    try:
        returned = await body()
    except BaseException as error:
        if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
            raise
        return error
    return error_if_value(returned)


def error_if_value(returned: object) -> BaseException | None:
    return None if returned is None else TypeError("a test must return None. Did you mean assert instead of return?")
