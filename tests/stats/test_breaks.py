"""How many failures confirm a break, and what the default gates come to on suites that have not changed."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.stats.breaks import tries_to_confirm, tries_within_bound
from scripts.simulate_default_gates import SUITES, simulate_criteria, simulate_suite


@pytest.mark.parametrize(
    ("tries", "passes", "needed"),
    [
        (1, 1, [8, 16, 20, 20, 20, None]),
        (3, 3, [4, 4, 5, 6, 10, 19]),
        (3, 2, [4, 7, 12, 17, None, None]),
        (4, 2, [None] * 6),
    ],
)
def test_known_values(tries, passes, needed):
    assert [tries_to_confirm(tries, passes, failing) for failing in (0, 1, 5, 10, 50, 300)] == needed


@given(st.integers(1, 30), st.integers(0, 400), st.floats(0.001, 0.999))
def test_the_bound_holds_at_any_rate_and_more_failing_examples_never_ask_for_fewer_tries(tries, failing, rate):
    if needed := tries_within_bound(tries, tries, failing):
        assert (failing + 1) * rate**tries * (1 - rate) ** needed <= 0.05001 * (1 - rate**tries)
    assert (tries_within_bound(tries, tries, failing + 1) or math.inf) >= (needed or math.inf)


@pytest.mark.slow
@pytest.mark.parametrize("baseline_tries", [1, 3])
@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_stays_green_through_noise_and_a_dead_example_is_caught(suite, baseline_tries):
    figures = simulate_suite(suite, baseline_tries, 300)
    assert figures["broken"] <= 0.02
    assert figures["any"] <= 0.06
    assert figures["caught"] == 1
    assert 1 < figures["tries"] <= 1.1
    assert figures["collapse"] <= 4


@pytest.mark.slow
def test_so_do_ten_tests_with_three_criteria():
    assert simulate_criteria(20, (4, 0.3), 100)["any"] <= 0.05
