"""What docs/statistics.md says of scales and comparisons, on a smaller run of the same simulation."""

import pytest

from scripts import simulate_judges as simulation
from tests.stats.test_simulation import TRIALS, at_most, documented

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("n", [11, 50])
@pytest.mark.parametrize("judge", simulation.UNCHANGED)
def test_an_unchanged_model_seldom_fails_a_comparison(judge, n):
    assert simulation.failure_rate(judge, n, TRIALS) <= at_most(0.05)


@pytest.mark.parametrize("judge", simulation.WORSE)
def test_a_worse_model_does_as_often_as_documented(judge):
    assert simulation.failure_rate(judge, 112, TRIALS) == pytest.approx(documented(judge)[-2], abs=0.065)


@pytest.mark.parametrize("judge", simulation.GRADERS)
def test_the_corrected_mean_of_a_scale_seldom_misses_and_is_as_wide_as_documented(judge):
    low, high, width, _ = simulation.scale_misses(judge, 100, TRIALS)
    assert low + high <= at_most(0.05)
    assert width == pytest.approx(documented(judge)[-2], rel=0.04)
