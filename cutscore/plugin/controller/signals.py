"""Ctrl-C and SIGTERM both end a run in good order."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_RESEND_SECONDS = 0.05


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    with _handling(signal.SIGTERM, signal.default_int_handler):
        yield


@contextmanager
def no_interrupt_lost() -> Iterator[None]:
    """An interrupt leaves the block as one, although it may be raised between any two steps of Python's own code."""
    report = sys.unraisablehook

    def resend_interrupt(dropped: "sys.UnraisableHookArgs") -> None:
        """Python drops what a finalizer raises, and each of aiohttp's responses has one."""
        if dropped.exc_type is KeyboardInterrupt:
            threading.Timer(_RESEND_SECONDS, _thread.interrupt_main, [signal.SIGTERM]).start()
        else:
            report(dropped)

    sys.unraisablehook = resend_interrupt
    try:
        yield
    except RuntimeError as error:  # a wait that was interrupted can go on to release a lock that it does not hold
        if type(error.__context__) is KeyboardInterrupt:
            raise error.__context__ from None
        raise
    finally:
        sys.unraisablehook = report


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds both signals back until the block ends. No request may start within it."""
    arrived: list[int] = []
    try:
        with ExitStack() as handlers:
            for number in (signal.SIGINT, signal.SIGTERM):
                handlers.enter_context(_handling(number, lambda number, _: arrived.append(number)))
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])


def drop_frames_without_a_line(interrupt: BaseException) -> None:
    """A signal can land on a loop's jump, which has no line number. pytest would crash on that frame, and exit 1."""
    entry = interrupt.__traceback__
    while entry and (inner := entry.tb_next):
        if inner.tb_lineno:
            entry = inner
        else:
            entry.tb_next = inner.tb_next


@contextmanager
def _handling(number: signal.Signals, handler: Callable[[int, Any], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if previous is None else previous)
