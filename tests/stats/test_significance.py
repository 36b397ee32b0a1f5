import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cutscore.metrics.classification import MACRO_F1
from cutscore.stats.formulas import Formula
from cutscore.stats.significance import drop_p_value, holm, set_drop_p_value


def independent(differences):
    return drop_p_value(differences, range(len(differences)))


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([-1] * 8 + [0] * 92, 1 / 256),
        ([-1] * 4 + [0] * 96, 1 / 16),
        ([1] * 8 + [0] * 92, 1),
        ([0] * 100, 1),
        ([], 1),
        ([0.3 - (0.1 + 0.2)] * 50, 1),
        ([-0.1, -0.2, 0.3], 5 / 8),
        ([-1 / 3] * 3 + [1], 9 / 16),
    ],
)
def test_exact_values(differences, expected):
    assert independent(differences) == expected


@pytest.mark.parametrize(("wrong", "right"), [(30, 18), (18, 30), (2600, 2450)])
def test_binary_scores_get_the_exact_sign_test(wrong, right):
    expected = stats.binomtest(wrong, wrong + right, alternative="greater").pvalue
    assert independent([-1] * wrong + [1] * right + [0] * 40_000) == pytest.approx(expected, rel=1e-9)


def test_a_cluster_flips_as_one():
    assert drop_p_value([-1] * 8, [7, 7, 7, 7, 3, 3, 3, 3]) == 1 / 4


@given(st.lists(st.integers(-6, 6), max_size=9))
def test_equal_to_trying_every_flip(sevenths):
    sums = [np.dot(signs, sevenths) for signs in itertools.product([1, -1], repeat=len(sevenths))]
    assert independent(np.array(sevenths) / 7) == pytest.approx(np.mean(np.array(sums) <= sum(sevenths)))


def test_too_many_flips_to_try_are_drawn_with_a_seed():
    steps = np.array([*range(-40, -10), *range(1, 41), *[-9] * 30, *[9] * 10])
    chances = np.ones(1)
    for step in np.abs(steps):
        chances = np.convolve(chances, [0.5, *[0] * (step - 1), 0.5])
    exact = chances[: steps[steps > 0].sum() + 1].sum()
    assert independent(steps / 100) == pytest.approx(exact, abs=0.015)
    assert independent(steps / 100) == independent(steps[::-1] / 100)


def test_a_drawn_p_value_is_never_zero():
    assert 0.5**200 < independent(np.linspace(-1, -0.1, 200)) < 1e-30


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 3, st.integers(0, 5)), min_size=1, max_size=12))
def test_a_set_metric_equals_trying_every_swap(examples):
    f1 = Formula(MACRO_F1, "abc")
    after, before = (np.array([f1.row([(example[0], example[run])], {}) for example in examples]) for run in (1, 2))
    clusters = np.array([example[3] for example in examples])
    swaps = np.array(list(itertools.product([False, True], repeat=6)))[:, clusters, np.newaxis]
    changes = f1(np.where(swaps, before, after).sum(axis=1)) - f1(np.where(swaps, after, before).sum(axis=1))
    assert set_drop_p_value(after, before, clusters, f1) == pytest.approx(np.mean(changes <= changes[0] + 1e-9))


def test_a_change_that_is_not_finite_has_no_p_value():
    assert math.isnan(independent([math.nan, -1]))
    assert math.isnan(set_drop_p_value([[1, 0]], [[1, 0]], [0], Formula("a / b", ())))


def test_each_example_needs_a_cluster():
    with pytest.raises(ValueError, match="2 examples and 1 cluster ids"):
        drop_p_value([1, 1], [0])


@pytest.mark.parametrize(
    ("p_values", "adjusted"),
    [
        ([], []),
        ([0.04], [0.04]),
        ([0.01, 0.04, 0.03, 0.005], [0.03, 0.06, 0.06, 0.02]),
        ([0.7, 0.6], [1, 1]),
        ([math.nan, 0.02], [math.nan, 0.04]),
    ],
)
def test_holm(p_values, adjusted):
    assert holm(p_values) == pytest.approx(adjusted, nan_ok=True)
