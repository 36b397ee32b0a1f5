"""`flip_chance` against simulated second runs, as in docs/statistics.md."""

import pytest

from scripts.simulate_flips import MODELS, by_band


@pytest.mark.parametrize("name", MODELS)
def test_gates_flip_about_as_often_as_predicted(name):
    for predicted, observed in by_band(name, 100, 4, trials=1000):
        assert observed == pytest.approx(predicted, abs=0.03)


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("Binary")])
def test_a_gate_that_is_called_settled_seldom_flips_where_few_examples_vary(name):
    assert by_band(name, 20, 2, trials=1000)[0][1] <= 0.02
