"""Refuses a command line on which an option's value has cost the run its ini file.

pytest picks the ini file before it knows our options, so it takes the path in `--eval-baseline /elsewhere` for a test
path and may settle on another ini file or none. The gates in the right one would be dropped without a word.
"""

import os
import shlex
from itertools import pairwise

import pytest
from _pytest.config.findpaths import determine_setup

from cutscore.plugin.options import OPTIONS


def refuse_displaced_ini(config: pytest.Config) -> None:
    start = config.invocation_params.dir
    words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *config.invocation_params.args]
    flags = {option.flag for option in OPTIONS if option.metavar}
    mistaken = [(flag, value) for flag, value in pairwise(words) if flag in flags and os.path.exists(start / value)]  # noqa: PTH110 - Path.exists raises on a long value
    if not mistaken:
        return
    _, intended, *_ = determine_setup(
        inifile=config.getoption("inifilename"),
        override_ini=None,
        args=config.getoption("file_or_dir"),
        rootdir_cmd_arg=config.getoption("rootdir") or None,
        invocation_dir=start,
    )
    if intended is not None and intended != config.inipath:
        flag, value = mistaken[0]
        raise pytest.UsageError(
            f"pytest took {value} for a test path and did not read {intended}, nor any gate in it. "
            f"Write {flag}={value}, with an equals sign."
        )
