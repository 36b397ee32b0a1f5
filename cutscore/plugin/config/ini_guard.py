"""Refuses a command line on which an option's value has cost the run its ini file.

pytest picks the ini file before it knows our options, so it takes the path in `--eval-baseline /elsewhere` for a test
path and may settle on another ini file or none. The gates in the right one would be dropped without a word.
"""

import os
import re
from itertools import pairwise

import pytest

from cutscore.plugin.private import find_ini


def refuse_displaced_ini(config: pytest.Config, *, if_able: bool = False) -> None:
    """Raise a usage error if pytest missed the ini file. With `if_able`, pass where that cannot be told."""
    try:
        _, intended, _ = find_ini(
            config.getoption("file_or_dir"),
            config.invocation_params.dir,
            ini=config.getoption("inifilename"),
            root=config.getoption("rootdir") or None,
        )
    except pytest.UsageError:
        if if_able:
            return
        raise
    if intended is not None and intended != config.inipath:
        words = pairwise(config.invocation_params.args)
        exists = os.path.exists  # Path.exists raises on a long value
        paths = [f"{flag}={value}" for flag, value in words if re.fullmatch(r"--[\w-]+", flag) and exists(value)]
        raise pytest.UsageError(
            f"pytest took an option's value for a test path and did not read {intended}, nor any gate in it. "
            f"Write {' '.join(paths) or '--option=value'}, with an equals sign."
        )
