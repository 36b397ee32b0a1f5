"""Calls a function of the user's from the fetcher's loop."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any

from cutscore.core.errors import Retry
from cutscore.models.model import AttemptError, TemporaryError

CALLER: ContextVar[object] = ContextVar("cutscore_caller", default=None)
"""For whom the user's code is running. It tells an app's calls from those of a model or judge that is a function."""


async def call_user(
    function: Callable[..., Any],
    *args: Any,
    place: Callable[[], AbstractContextManager[None]] = nullcontext,
    caller: object = "cutscore",
) -> Any:
    """Await an async function, or run a plain one in a thread that holds a `place`. Raises only `AttemptError`."""
    CALLER.set(caller)
    try:
        value = function(*args) if inspect.iscoroutinefunction(function) else await _in_thread(function, args, place)
        return await value if inspect.isawaitable(value) else value
    except BaseException as error:  # sys.exit() and pytest.fail() too
        if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
            raise
        raise _failure(error) from None


async def _in_thread(
    function: Callable[..., Any], args: tuple[Any, ...], place: Callable[[], AbstractContextManager[None]]
) -> Any:
    outcome: Future[Any] = Future()
    caller = CALLER.get()

    def call() -> None:
        CALLER.set(caller)
        try:
            with place():
                if outcome.set_running_or_notify_cancel():
                    outcome.set_result(function(*args))
        except BaseException as error:
            if outcome.running() or outcome.set_running_or_notify_cancel():
                outcome.set_exception(_failure(error))

    # Not an executor, whose threads would hold up the exit after Ctrl-C.
    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _failure(error: BaseException) -> AttemptError:
    if isinstance(error, AttemptError):
        return error
    if isinstance(error, Retry):
        return TemporaryError(f"Retry: {error}", retry_after=error.after)
    own_frames = error.__traceback__.tb_next if error.__traceback__ else None
    details = "".join(traceback.format_exception(type(error), error, own_frames))
    return AttemptError(f"{type(error).__name__}: {error}", details=details.rstrip())
