"""The guarantees of docs/statistics.md, on a smaller run of the same simulation."""

import math

import pytest

from scripts import simulate_statistics as simulation

TRIALS = 300


def at_most(rate, trials=TRIALS):
    """The rate, plus three standard errors of the simulation."""
    return rate + 3 * math.sqrt(rate * (1 - rate) / trials)


@pytest.mark.parametrize(
    "scenario",
    [scenario for scenario in simulation.synthetic_scenarios() if "0 classes" not in scenario.name],  # those are slow
    ids=lambda scenario: scenario.name,
)
def test_each_end_of_an_interval_seldom_misses(scenario):
    assert max(simulation.misses(scenario, 112, TRIALS)[:2]) <= at_most(0.025)


@pytest.mark.parametrize("n", simulation.SIZES)
def test_intervals_hold_on_real_ocr_scores(reference_data, n):
    for scenario in simulation.ocr_scenarios(*simulation.ocr_scores(reference_data)):
        assert max(simulation.misses(scenario, n, TRIALS)[:2]) <= 0.025


def test_no_drop_seldom_fails_an_unchanged_model_on_one_benchmark_or_four():
    runs = [simulation.p_values(name, test, 20, TRIALS) for name, test in simulation.unchanged_models().items()]
    assert max(map(simulation.failure_rate, runs)) <= at_most(0.05)
    assert 0 < simulation.failure_rate(*runs) <= at_most(0.05)


def test_no_drop_catches_most_drops_of_five_points_in_300_examples():
    assert simulation.power(noise=0.05, drop=0.05, n=300, trials=TRIALS) >= 0.8


@pytest.mark.parametrize(("before", "after"), simulation.UNEQUAL_ROLLOUTS)
@pytest.mark.parametrize("name", simulation.UNEQUAL_MODELS)
def test_unequal_rollouts_seldom_show_a_change_that_is_not_there(name, before, after):
    alarms, lows, highs = simulation.unequal_rollouts(name, before, after, trials=60)
    assert alarms <= at_most(0.05, 60)
    assert max(lows, highs) <= at_most(0.025, 60)
