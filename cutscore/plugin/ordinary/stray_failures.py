"""Notices failures that no body raises. pytest would give them to whichever item it is running, or to none."""

import sys
import threading
from collections.abc import Callable
from typing import Any

import pytest


class StrayFailures:
    """Watches for them while concurrent bodies run. Nothing says which body made one, so the run cannot go on."""

    def __init__(self, config: pytest.Config) -> None:
        self.bodies_running = 0
        self.mistake: str | None = None
        config.pluginmanager.register(self)
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        self._patch, self._thread_hook = patch, threading.excepthook
        for name, module in list(sys.modules.items()):
            if name.startswith("pytest_check.") and hasattr(module, "log_failure"):
                patch.setattr(module, "log_failure", self._noting_check(module.log_failure))

    def watch_threads(self) -> None:
        """Call it as a body starts, since older versions of pytest set a hook of their own for each test."""
        if threading.excepthook != self._on_thread_exception:
            self._thread_hook = threading.excepthook
            self._patch.setattr(threading, "excepthook", self._on_thread_exception)

    @pytest.hookimpl(optionalhook=True)
    def pytest_assume_fail(self) -> None:
        self._note("pytest-assume")

    def _on_thread_exception(self, failure: threading.ExceptHookArgs) -> None:
        if issubclass(failure.exc_type, AssertionError | pytest.fail.Exception):
            self._note("an assert in a thread of the body's own")
        self._thread_hook(failure)

    def _noting_check(self, log_failure: Callable[..., None]) -> Callable[..., None]:
        def noted(*args: Any, **kwargs: Any) -> None:
            self._note("pytest-check")
            log_failure(*args, **kwargs)

        return noted

    def _note(self, what: str) -> None:
        if self.bodies_running:
            self.mistake = (
                f"concurrent=True cannot go with {what}, whose failure cannot be traced to its case. "
                "Assert in the body, or drop concurrent=True."
            )
