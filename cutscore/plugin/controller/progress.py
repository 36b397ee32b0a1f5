"""What the user sees while a run goes on: what it is waiting for, and pytest's marks."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import pytest

from cutscore.core.escaping import one_line, printable

_MOST_MARKS = 50
_FIRST_SECONDS = 10.0
_LONGEST_SECONDS = 60.0


class Progress:
    """A line at the first retry, and at growing intervals. Whole lines read well in a CI log too."""

    def __init__(self) -> None:
        # pytest redirects the standard descriptors while a test waits, which is just when there is something to say.
        self._descriptor = os.dup(2)
        self._closed = threading.Event()
        self._retries = 0
        self._last_retry: str | None = None
        self._thread: threading.Thread | None = None

    def start(self, counts: Callable[[], tuple[int, int, int]]) -> None:
        self._thread = threading.Thread(target=self._watch, args=(counts,), name="cutscore-progress", daemon=True)
        self._thread.start()

    def note_retry(self, cause: str) -> None:
        self._retries += 1
        self._last_retry = one_line(cause, 160)
        if self._retries == 1:
            self.say(f"waiting to retry after {self._last_retry}")

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()
        os.close(self._descriptor)

    def _watch(self, counts: Callable[[], tuple[int, int, int]]) -> None:
        started, at_start, interval = time.monotonic(), counts()[0], _FIRST_SECONDS
        while not self._closed.wait(interval):
            done, in_flight, total = counts()
            if done < total:
                self.say(
                    progress_line(done, at_start, in_flight, total, time.monotonic() - started) + self._retry_news()
                )
            interval = min(interval * 1.25, _LONGEST_SECONDS)

    def _retry_news(self) -> str:
        cause, self._last_retry = self._last_retry, None
        return (f"; {self._retries} retries" if self._retries else "") + (f", the last after {cause}" if cause else "")

    def say(self, text: str) -> None:
        if not self._closed.is_set():
            with suppress(OSError):
                os.write(self._descriptor, f"\ncutscore: {printable(text)}\n".encode())


def progress_line(done: int, at_start: int, in_flight: int, total: int, seconds: float) -> str:
    line = f"{done} of {total} responses after {_duration(seconds)}, waiting for {in_flight}"
    if done > at_start:
        line += f", about {_duration((total - done) * seconds / (done - at_start))} left"
    return line


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class FewerDots:
    """The plugin that keeps the progress marks of `cutscore run` to about one line, however many cases it has."""

    def __init__(self, cases: int) -> None:
        self._every = cases // _MOST_MARKS + 1
        self._seen = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.failed or (report.passed and report.when != "call") or hasattr(report, "wasxfail"):
            return None
        self._seen += 1
        mark = ("." if report.passed else "s") if self._seen % self._every == 0 else ""
        return report.outcome, mark, report.outcome.upper()
