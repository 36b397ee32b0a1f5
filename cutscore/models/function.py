"""A model that is a Python function of the user's."""

import inspect
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from inspect import Parameter
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.types import Response
from cutscore.models.model import FatalError, ModelOptions, Prompt
from cutscore.models.returned import read_returned
from cutscore.models.user_code import call_user
from cutscore.project_code import import_function, own_source

_OFFERED = ("inputs", "tools", "sampling")
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class FunctionModel:
    """Makes attempts by calling the user's function: an async one on the fetcher's loop, a plain one in a thread."""

    retries_timeouts = False
    url = ""

    def __init__(self, spec: str, options: ModelOptions) -> None:
        """Import the function that `MODULE:FUNCTION` names. Raises `InputError`."""
        self._options, option = options, f"--eval-{options.role}"
        self._function, self.fingerprint = import_function(spec, [options.root], option)
        self.source = own_source(self._function)
        self._by_position, by_name = _asked_for(self._function, f"{option}=python:{spec}")
        self.takes = {*self._by_position, *by_name}
        """Which of `inputs`, `tools` and `sampling` it asks for."""
        self._threads = threading.Semaphore(options.concurrency)

    async def respond(self, prompt: Prompt) -> Response:
        options = self._options
        offered = {"inputs": dict(prompt.inputs or {}), "tools": list(prompt.tools), "sampling": dict(options.sampling)}
        # Rollouts share the originals.
        messages, own = deepcopy((list(prompt.messages), {name: offered[name] for name in self.takes}))
        args = [own.pop(name) for name in self._by_position]
        started = time.perf_counter()
        value = await call_user(partial(self._function, **own), messages, *args, place=self._place)
        seconds = time.perf_counter() - started
        response = read_returned(value, prompt.messages, trusts_server=options.trusts_server)
        return replace(response, latency=seconds) if response.latency is None else response

    async def close(self) -> None:
        """There is nothing to release."""

    @contextmanager
    def _place(self) -> Iterator[None]:
        """Hold a place for a thread. It cannot be stopped at its time-out, so it keeps the place until it returns."""
        if not self._threads.acquire(timeout=self._options.timeout / 2):
            raise FatalError("calls of the function that timed out have still not returned")
        try:
            yield
        finally:
            self._threads.release()


def _asked_for(function: Callable[..., Any], named: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the function takes after the messages: by position, and by name."""
    outer = _parameters(function, follow_wrapped=False)
    kinds = {each.kind for each in outer}
    # Only a wrapper that passes its arguments on has the parameters of what it wraps, and it may supply some itself.
    parameters = _parameters(function, follow_wrapped=True) if kinds.intersection(_VARIADIC) else outer
    if unknown := [each.name for each in _required(outer[1:]) if each.name not in _OFFERED]:
        raise InputError(
            f"{named}: nothing can be passed for the parameter {unknown[0]!r}. Give it a default; "
            "after the messages a function may ask for inputs, tools and sampling."
        )
    asked = [each for each in _required(parameters[1:]) if each.name in _OFFERED]
    takes_names = parameters == outer or Parameter.VAR_KEYWORD in kinds
    by_position = tuple(each.name for each in asked if each.kind is Parameter.POSITIONAL_ONLY or not takes_names)
    return by_position, tuple(each.name for each in asked if each.name not in by_position)


def _parameters(function: Callable[..., Any], *, follow_wrapped: bool) -> list[Parameter]:
    try:
        return list(inspect.signature(function, follow_wrapped=follow_wrapped).parameters.values())
    except (ValueError, TypeError):  # it is written in C
        return [Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)]


def _required(parameters: list[Parameter]) -> list[Parameter]:
    return [each for each in parameters if each.default is Parameter.empty and each.kind not in _VARIADIC]
