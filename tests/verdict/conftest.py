from itertools import count

import pytest

from tests.reports.folders import write_run


@pytest.fixture
def folder(tmp_path):
    """Writes a new run folder at each call."""
    numbers = count()
    return lambda cases, **planned: write_run(tmp_path / str(next(numbers)), cases, **planned)
