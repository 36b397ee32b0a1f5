"""All that the plugin changes in the pytest process that it runs in. None outlasts pytest."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pytest

from cutscore.plugin.config.command_line import without_secrets
from cutscore.plugin.private import keep_current_test_variable

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SECONDS_BETWEEN_THREADS = 0.001


def outlive_reader(config: pytest.Config) -> None:
    """Keep the run going when nobody reads its output any more, as under `| head`, so that it gives its verdict."""
    if not config.pluginmanager.has_plugin("terminalreporter"):
        return
    writer, patch = config.get_terminal_writer(), _undone_at_the_end(config)
    for name in ("write", "write_raw", "flush"):
        if method := getattr(writer, name, None):
            patch.setattr(writer, name, _ignoring_failure(method))


def hide_command_line_secrets(config: pytest.Config) -> None:
    """Take the secrets out of the stored command line, which xdist sends to workers, also on other machines."""
    given = config.invocation_params
    hidden = pytest.Config.InvocationParams(args=without_secrets(given.args), plugins=given.plugins, dir=given.dir)
    _undone_at_the_end(config).setattr(config, "invocation_params", hidden)


def keep_environment_steady(config: pytest.Config) -> None:
    """Stop pytest from removing PYTEST_CURRENT_TEST between tests, at which a thread that reads them all would raise.

    Every new HTTP client reads the environment in search of proxies, and a `python:` model may make one for each call.
    """
    keep_current_test_variable(_undone_at_the_end(config))
    config.add_cleanup(_remove_current_test_variable)


def tune_interpreter(config: pytest.Config) -> None:
    """Suit Python to a run that makes many lasting objects, and has a thread whose every delay idles a server."""
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    config.add_cleanup(lambda: gc.set_threshold(*thresholds))
    config.add_cleanup(lambda: sys.setswitchinterval(interval))
    gc.set_threshold(max(thresholds[0], _OBJECTS_BETWEEN_COLLECTIONS) if thresholds[0] else 0)
    sys.setswitchinterval(min(interval, _SECONDS_BETWEEN_THREADS))


def freeze_heap(config: pytest.Config) -> None:
    """Keep the garbage collector out of the libraries and the collected tests. Only where the process is pytest's."""
    if list(config.invocation_params.args) == sys.argv[1:]:
        gc.freeze()


def _remove_current_test_variable() -> None:
    os.environ.pop("PYTEST_CURRENT_TEST", None)


def _undone_at_the_end(config: pytest.Config) -> pytest.MonkeyPatch:
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    return patch


def _ignoring_failure(method: Callable[..., None]) -> Callable[..., None]:
    def call(*args: Any, **kwargs: Any) -> None:
        with suppress(OSError):
            method(*args, **kwargs)

    return call
