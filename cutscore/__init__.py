"""The public interface. Names load on first use, because pytest imports this package in every run.

PYTEST_DONT_REWRITE: `cutscore run` imports the package before pytest starts, which pytest would warn of.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cutscore.catalog import load
    from cutscore.core.benchmark import Benchmark
    from cutscore.core.errors import InputError, Retry
    from cutscore.core.grading import Grade
    from cutscore.core.images import Image
    from cutscore.core.types import Example, Judgement, Metric, Response, Score, SetMetric, ToolCall, Usage
else:
    _HOMES = {
        "load": "catalog",
        "Benchmark": "core.benchmark",
        "InputError": "core.errors",
        "Grade": "core.grading",
        "Image": "core.images",
        "Retry": "core.errors",
        **dict.fromkeys(
            ["Example", "Judgement", "Metric", "Response", "Score", "SetMetric", "ToolCall", "Usage"], "core.types"
        ),
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'cutscore' has no attribute {name!r}")
        if "pytest" in sys.modules:  # a module of marked tests can then be imported outside a pytest run too
            import_module("cutscore.plugin.cases.marker")
        return getattr(import_module(f"cutscore.{_HOMES[name]}"), name)


__all__ = [
    "Benchmark",
    "Example",
    "Grade",
    "Image",
    "InputError",
    "Judgement",
    "Metric",
    "Response",
    "Retry",
    "Score",
    "SetMetric",
    "ToolCall",
    "Usage",
    "load",
]
