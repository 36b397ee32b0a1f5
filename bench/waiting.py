"""An ordinary test whose bodies only wait, as for a model."""

import time

import pytest


@pytest.mark.cutscore(gate="reward >= 1", concurrent=True)
@pytest.mark.parametrize("number", range(1000))
def test_waiting(number):
    time.sleep(0.2)
