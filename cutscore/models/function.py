"""A model that is a Python function of the user's."""

import asyncio
import inspect
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from cutscore.core.errors import InputError, suggest
from cutscore.core.types import Response
from cutscore.models.model import AttemptError, FatalError, Prompt, TooLargeError
from cutscore.runs.records import MOST_RESPONSE_BYTES


def import_function(spec: str, root: Path) -> tuple[Callable[..., Any], bytes]:
    """The function that `MODULE:FUNCTION` names, with `root` first on the import path, and its files' content."""
    module_name, _, name = spec.partition(":")
    if not module_name or not name:
        raise InputError(f"--eval-model=python:{spec} must look like python:MODULE:FUNCTION")
    sys.path.insert(0, str(root))
    try:
        module = import_module(module_name.removesuffix(".py").replace("/", "."))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {module_name} from {root}: {type(error).__name__}: {error}") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        functions = (key for key, value in vars(module).items() if callable(value))
        raise InputError(f"{module_name} has no function {name!r}. {suggest(name, functions)}")
    return function, _source(module, function)


def _source(module: ModuleType, function: Callable[..., Any]) -> bytes:
    """The named module may only import the function, and wrap it."""
    inner = inspect.unwrap(function)
    inner = inspect.unwrap(inner.func) if isinstance(inner, partial) else inner
    files = (getattr(each, "__file__", None) for each in (module, inspect.getmodule(inner)))
    paths = [Path(file) for file in dict.fromkeys(files) if file]
    return b"\0".join(path.read_bytes().replace(b"\r\n", b"\n") for path in paths if path.is_file())


class FunctionModel:
    """An async function runs on the fetcher's loop, and a plain one in a thread for each call."""

    def __init__(self, function: Callable[..., Any], concurrency: int, timeout: float) -> None:
        self._function, self._timeout = function, timeout
        # A thread cannot be stopped at its time-out, so it keeps its place until it returns.
        self._threads = threading.Semaphore(concurrency)

    async def respond(self, prompt: Prompt) -> Response:
        own, started = deepcopy(list(prompt.messages)), time.perf_counter()  # rollouts share the original
        try:
            text = self._function(own) if inspect.iscoroutinefunction(self._function) else await self._in_thread(own)
            if inspect.isawaitable(text):
                text = await text
        except BaseException as error:  # sys.exit() and pytest.fail() too
            cancelled = (
                isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling()
            )
            if cancelled or isinstance(error, AttemptError):
                raise
            raise _failure(error) from None
        if not isinstance(text, str):
            raise AttemptError(f"the function must return text, but returned {text!r}")
        if len(text) > MOST_RESPONSE_BYTES:
            raise TooLargeError
        return Response(text=text, latency=time.perf_counter() - started)

    async def close(self) -> None:
        """There is nothing to release."""

    async def _in_thread(self, messages: list[Any]) -> Any:
        outcome: Future[Any] = Future()

        def call() -> None:
            placed = self._threads.acquire(timeout=self._timeout / 2)
            try:
                if not outcome.set_running_or_notify_cancel():
                    return
                if placed:
                    outcome.set_result(self._function(messages))
                else:
                    outcome.set_exception(FatalError("calls of the function that timed out have still not returned"))
            except BaseException as error:
                outcome.set_exception(_failure(error))
            finally:
                if placed:
                    self._threads.release()

        # Not an executor, whose threads would hold up the exit after Ctrl-C.
        threading.Thread(target=call, daemon=True).start()
        return await asyncio.wrap_future(outcome)


def _failure(error: BaseException) -> AttemptError:
    own_frames = error.__traceback__.tb_next if error.__traceback__ else None
    details = "".join(traceback.format_exception(type(error), error, own_frames))
    return AttemptError(f"{type(error).__name__}: {error}", details=details.rstrip())
