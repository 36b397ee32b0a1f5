"""Exit code 0 only after a verdict that allows it, however the session ended and whoever reads its output."""

import os
import sys
from contextlib import suppress

import pytest

ACCEPTABLE = pytest.StashKey[bool]()
"""Set once the run is judged, or is found to have nothing to judge."""

_ONLY_INFORM = (
    "cacheshow",
    "collectonly",
    "help",
    "markers",
    "setuponly",
    "show_fixtures_per_test",
    "showfixtures",
    "version",
)


def checked_exit_code(config: pytest.Config, code: int) -> int:
    """pytest's exit code, or 1 where that would be 0 without a verdict that allows it."""
    acceptable = config.stash.get(ACCEPTABLE, None)
    if acceptable or code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return code
    if acceptable is None:
        if any(config.getoption(name, None) for name in _ONLY_INFORM):
            return code
        with suppress(OSError):
            print("cutscore: FAILED: the session ended before its benchmarks could run", file=sys.stderr)
    return pytest.ExitCode.TESTS_FAILED


def drop_unread_output() -> None:
    """Python would flush it at exit, fail, and replace the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
