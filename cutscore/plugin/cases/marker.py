"""`pytest.mark.cutscore`, which has to take a class as its only argument."""

import sys
from typing import Any

import pytest


class _Marker(pytest.MarkDecorator):
    """A plain marker that is called with one class takes it for a test class and decorates it."""

    def __init__(self) -> None:
        """It holds nothing: pytest makes the mark when it is used, by when its name has been registered."""

    @property
    def mark(self) -> pytest.Mark:  # type: ignore[override]
        return pytest.mark.__getattr__("cutscore").mark

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Until that module is imported there is no benchmark class, and no reason to pay for the import.
        base = getattr(sys.modules.get("cutscore.core.benchmark"), "Benchmark", None)
        if base and args and isinstance(args[0], type) and issubclass(args[0], base):
            return self.with_args(*args, **kwargs)
        return super().__call__(*args, **kwargs)


# On import, because a conftest.py may import marked tests before pytest is configured.
pytest.mark.cutscore = _Marker()  # type: ignore[attr-defined]


def register_marker(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cutscore(gate=None, ...): score this test over its parameters. "
        "cutscore(benchmark, name=None, **arguments): one case for each example and rollout of a benchmark.",
    )
