"""Moves slow imports to moments when the controller would only be waiting, and makes them cheaper."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from cutscore.plugin.controller.signals import uninterrupted
from cutscore.plugin.private import rewriting_paused

VERDICT_MODULES = ("cutscore.verdict.verdict", "cutscore.plugin.controller.announcing", "scipy.special")


def preload(*modules: str) -> None:
    if all(module in sys.modules for module in modules):
        return
    # The user's -W error is for their tests.
    with uninterrupted(), _collector_paused(), rewriting_paused(), warnings.catch_warnings(action="ignore"):
        for module in modules:
            import_module(module)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports make many objects and no garbage. The collector's passes over them, at exit too, cost about a second."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_collecting:
            gc.enable()
