"""Ctrl-C and SIGTERM both end a run in good order."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import pytest

_RESEND_SECONDS = 0.05
_Handler = Callable[[int, Any], object]


class Interrupts:
    """Raises KeyboardInterrupt at a signal, and remembers that it did.

    The exception alone is no evidence: it is raised between any two steps of any code, which may drop it or raise
    another in its place. pydantic does both while it builds a schema.
    """

    def __init__(self, cleanup: ExitStack) -> None:
        self._arrived = False
        cleanup.enter_context(_handling(signal.SIGTERM, self._interrupt))
        cleanup.enter_context(_handling_ctrl_c(self._interrupt, instead_of=signal.default_int_handler))

    @contextmanager
    def none_lost(self, plugins: pytest.PytestPluginManager) -> Iterator[None]:
        """After a signal the block ends with KeyboardInterrupt, whatever became of the first."""
        report = sys.unraisablehook

        def resend_interrupt(dropped: "sys.UnraisableHookArgs") -> None:
            """Python drops what a finalizer raises, and each of aiohttp's responses has one."""
            if dropped.exc_type is KeyboardInterrupt:
                threading.Timer(_RESEND_SECONDS, _thread.interrupt_main, [signal.SIGTERM]).start()
            else:
                report(dropped)

        plugins.register(self)
        sys.unraisablehook = resend_interrupt
        try:
            yield
        finally:
            sys.unraisablehook = report
            plugins.unregister(self)
            if self._arrived and sys.exc_info()[0] is not KeyboardInterrupt:
                raise KeyboardInterrupt from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, object]:
        """In a test's body Ctrl-C stays Python's: only then does asyncio cancel in good order."""
        with _handling_ctrl_c(signal.default_int_handler, instead_of=self._interrupt):
            return (yield)

    pytest_exception_interact = pytest_runtest_call  # and at the prompt of --pdb, where it only clears the line

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self) -> None:
        if self._arrived:  # and the test went on
            raise KeyboardInterrupt

    def _interrupt(self, *_: object) -> None:
        __tracebackhide__ = True  # pytest then names the line that was interrupted
        self._arrived = True
        raise KeyboardInterrupt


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


def _handling_ctrl_c(handler: _Handler, *, instead_of: _Handler) -> AbstractContextManager[None]:
    """Any other handler stays: a fixture may have set its own, and a shell's background job ignores the signal."""
    return _handling(signal.SIGINT, handler) if signal.getsignal(signal.SIGINT) == instead_of else nullcontext()


@contextmanager
def _handling(number: signal.Signals, handler: _Handler) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if previous is None else previous)
