"""An ordinary test that does nothing, to show what the marker itself costs."""

import pytest


@pytest.mark.cutscore(gate="reward >= 1")
@pytest.mark.parametrize("number", range(10_000))
def test_empty(number):
    pass
