"""The guarantees of docs/statistics.md, on a smaller run of the same simulation."""

import math
from pathlib import Path

import pytest

from scripts import simulate_statistics as simulation

pytestmark = pytest.mark.slow

TRIALS = 300


def at_most(rate, trials=TRIALS):
    """The rate, plus three standard errors of the simulation."""
    return rate + 3 * math.sqrt(rate * (1 - rate) / trials)


def documented(row):
    """The figures of a row of the page's tables."""
    page = (Path(__file__).parents[2] / "docs/statistics.md").read_text(encoding="utf-8")
    cells = page.split(f"\n| {row} |")[1].splitlines()[0].split("|")[:-1]
    return [float(cell.strip().removesuffix("%")) / (100 if "%" in cell else 1) for cell in cells]


@pytest.mark.parametrize(
    "scenario",
    [scenario for scenario in simulation.synthetic_scenarios() if "0 classes" not in scenario.name],  # those are slow
    ids=lambda scenario: scenario.name,
)
def test_each_end_of_an_interval_seldom_misses_and_it_is_as_wide_as_documented(scenario):
    low, high, width = simulation.misses(scenario, 112, TRIALS)
    assert max(low, high) <= at_most(0.025)
    # So few trials cannot tell a miss of 2.5% from one of 5% or of none, but they measure a width well.
    assert width == pytest.approx(documented(scenario.name)[-1], abs=0.005 + 0.03 * width)


@pytest.mark.parametrize("n", simulation.SIZES)
def test_intervals_hold_on_real_ocr_scores(reference_data, n):
    for scenario in simulation.ocr_scenarios(*simulation.ocr_scores(reference_data)):
        assert max(simulation.misses(scenario, n, TRIALS)[:2]) <= 0.025


def test_no_drop_seldom_fails_an_unchanged_model_on_one_benchmark_or_four():
    runs = [simulation.p_values(name, test, 20, TRIALS) for name, test in simulation.unchanged_models().items()]
    assert max(map(simulation.failure_rate, runs)) <= at_most(0.05)
    assert 0 < simulation.failure_rate(*runs) <= at_most(0.05)


@pytest.mark.parametrize("name", simulation.unchanged_models())
def test_no_drop_has_p_values_that_could_fail_a_model(name):
    """One that never gave a small p-value would have no false alarms either."""
    p_values = simulation.p_values(name, simulation.unchanged_models()[name], 112, 60)
    assert 0.25 <= sum(p <= 0.5 for p in p_values) / 60 <= at_most(0.5, 60)


def test_no_drop_catches_most_drops_of_five_points_in_300_examples():
    assert simulation.power(noise=0.05, drop=0.05, n=300, trials=TRIALS) >= 0.8


@pytest.mark.parametrize(("before", "after"), simulation.UNEQUAL_ROLLOUTS)
@pytest.mark.parametrize("name", simulation.UNEQUAL_MODELS)
def test_unequal_rollouts_seldom_show_a_change_that_is_not_there(name, before, after):
    alarms, lows, highs = simulation.unequal_rollouts(name, before, after, trials=60)
    assert alarms <= at_most(0.05, 60)
    assert max(lows, highs) <= at_most(0.025, 60)
