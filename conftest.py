"""In this checkout a bare `pytest` runs `tests/`, and with a model or saved responses it runs `benchmarks/`."""

import pytest

from cutscore.plugin.entry import evaluates


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if evaluates(config) and config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(config.rootpath / "benchmarks")]
        config.args_source = pytest.Config.ArgsSource.ARGS  # or the header would name `testpaths`
