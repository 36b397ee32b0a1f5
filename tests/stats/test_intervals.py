import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cutscore.metrics.classification import MACRO_F1, recall_of
from cutscore.stats.formulas import Formula
from cutscore.stats.intervals import change_interval, mean_interval, set_change_interval, set_interval

UNIT = (0.0, 1.0)
RATIO = Formula("right / asked", ())
clustered_scores = st.lists(
    st.tuples(st.sampled_from([0.0, 1.7]) | st.floats(0, 1.7), st.integers(-3, 20)), min_size=1, max_size=30
)


def ends(estimate):
    return estimate.low, estimate.high


def binary(right, n):
    return [1.0] * right + [0.0] * (n - right)


def ratio_rows(right, n):
    return np.column_stack([binary(right, n), np.ones(n)])


@pytest.mark.parametrize(("right", "n"), [(0, 25), (25, 25), (90, 100), (0, 1), (1, 2)])
@pytest.mark.parametrize("bounds", [UNIT, (-1.0, 3.0)])
def test_binary_scores_get_wilsons_interval(right, n, bounds):
    wilson = stats.binomtest(right, n).proportion_ci(method="wilson")
    estimate = mean_interval(np.interp(binary(right, n), UNIT, bounds), range(n), bounds)
    assert astuple(estimate) == pytest.approx([*np.interp([right / n, *wilson], UNIT, bounds), n], abs=1e-12)


def test_other_scores_get_a_t_interval_with_a_pseudo_observation_at_each_end():
    scores = [0.3, 0.5, 0.55, 0.6, 0.7, 0.4, 0.45]
    expected = stats.ttest_1samp([*scores, 0, 1], 0).confidence_interval()
    assert astuple(mean_interval(scores, range(7), UNIT)) == pytest.approx([0.5, *expected, 7])
    expected = stats.ttest_1samp([*scores, -1, 1], 0).confidence_interval()
    assert astuple(change_interval(scores, range(7), UNIT)) == pytest.approx([0.5, *expected, 7])


def test_copies_within_a_cluster_add_no_certainty():
    scores = np.linspace(0.2, 0.9, 12)
    copies = np.repeat(range(12), 5)
    assert ends(mean_interval(scores[copies], copies, UNIT)) == pytest.approx(
        ends(mean_interval(scores, range(12), UNIT))
    )
    rows = ratio_rows(9, 12)
    assert ends(set_interval(rows[copies], copies, RATIO, UNIT)) == pytest.approx(
        ends(set_interval(rows, range(12), RATIO, UNIT))
    )


def test_no_flips_leave_room_for_a_change_as_large_as_wilsons_bound_on_the_flips():
    bound = stats.binomtest(0, 100).proportion_ci(method="wilson").high
    assert astuple(change_interval([0] * 100, range(100), UNIT)) == pytest.approx([0, -bound, bound, 100])


@pytest.mark.parametrize("n", [20, 112])
def test_each_end_holds_for_any_share_of_examples_that_turn_wrong(n):
    lows, highs = np.array([ends(change_interval(-np.array(binary(k, n)), range(n), UNIT)) for k in range(n + 1)]).T
    drops = np.arange(0.001, 0.3, 0.001)[:, np.newaxis]
    chances = stats.binom.pmf(range(n + 1), n, drops)
    for missed in (lows > -drops, highs < -drops):
        rates = (chances * missed).sum(axis=1)
        assert rates.mean() <= 0.025
        assert rates.max() <= 0.035  # counts are whole numbers, so the rate wobbles with the true drop


@given(clustered_scores, st.randoms())
def test_a_mean_lies_in_an_interval_of_some_width_whatever_the_order(examples, random):
    scores, clusters = zip(*examples, strict=True)
    estimate = mean_interval(scores, clusters, (0, 1.7))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1.7
    assert estimate.low < estimate.high
    assert estimate.value == pytest.approx(np.mean(scores))
    assert [type(part) for part in astuple(estimate)] == [float, float, float, int]
    random.shuffle(examples)
    assert mean_interval(*zip(*examples, strict=True), (0, 1.7)) == estimate


@given(clustered_scores)
def test_a_change_the_other_way_has_the_mirrored_interval(examples):
    changes, clusters = np.array(examples).T
    up, down = change_interval(changes, clusters, (0, 1.7)), change_interval(-changes, clusters, (0, 1.7))
    assert -1.7 <= up.low <= up.value <= up.high <= 1.7
    assert (up.value, up.low, up.high) == pytest.approx((-down.value, -down.high, -down.low))


@pytest.mark.parametrize(("right", "n"), [(25, 25), (0, 25), (14, 20), (270, 300), (45_000, 50_000)])
def test_a_proportion_gets_about_the_exact_binomial_interval(right, n):
    low, high = stats.binomtest(right, n).proportion_ci(method="exact")
    rows = [[1, 0]] * right + [[0, 1]] * (n - right)
    estimate = set_interval(rows, range(n), Formula("right / (right + wrong)", ()), UNIT)
    assert (estimate.value, estimate.n) == (right / n, n)
    assert ends(estimate) == pytest.approx((low, high), abs=(high - low) * 0.05)


def test_perfect_recall_of_a_rare_class_is_as_uncertain_as_its_few_examples():
    recall = Formula(recall_of("a"), "ab")
    rows = [recall.row([(name, name)], {}) for name in "a" * 5 + "b" * 195]
    assert ends(set_interval(rows, range(200), recall, UNIT)) == pytest.approx((0.025 ** (1 / 5), 1), abs=0.02)


def test_a_ratio_allows_for_a_page_far_worse_than_any_that_was_seen():
    estimate = set_interval([[1, 100]] * 50, range(50), Formula("edits / characters", ()), (0, 1))
    unseen_share = stats.beta.ppf(0.975, 1, 50)
    assert estimate.high == pytest.approx(0.01 + 0.99 * unseen_share, abs=0.01)


def test_a_change_in_a_set_metric_is_paired():
    rows = ratio_rows(100, 200)
    same = set_change_interval(rows, rows, range(200), RATIO, UNIT)
    assert same.value == 0
    assert -0.025 < same.low < -0.01 < 0.01 < same.high < 0.025
    assert set_change_interval(rows[::-1], rows, range(200), RATIO, UNIT).low < -0.1
    worse = set_change_interval(ratio_rows(80, 200), rows, range(200), RATIO, UNIT)
    assert worse.value == pytest.approx(-0.1)
    assert worse.low < -0.1 < worse.high < 0


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abc", None]), st.integers(0, 9)), min_size=1),
    st.randoms(),
)
def test_a_set_metric_lies_in_an_interval_of_some_width_whatever_the_order(examples, random):
    f1 = Formula(MACRO_F1, "abc")

    def interval():
        rows = [f1.row([(truth, answer)], {}) for truth, answer, _ in examples]
        return set_interval(rows, [cluster for _, _, cluster in examples], f1, UNIT)

    estimate = interval()
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.low < estimate.high
    random.shuffle(examples)
    assert interval() == estimate


def test_what_is_not_finite_has_no_value_and_the_whole_range():
    endless = [[1.0, 0.0]]
    np.testing.assert_equal(astuple(set_interval(endless, [0], RATIO, UNIT)), (math.nan, 0, 1, 1))
    np.testing.assert_equal(astuple(set_change_interval(endless, endless, [0], RATIO, UNIT)), (math.nan, -1, 1, 1))
    np.testing.assert_equal(astuple(mean_interval([], [], UNIT)), (math.nan, 0, 1, 0))
    np.testing.assert_equal(astuple(mean_interval([math.nan], [0], UNIT)), (math.nan, 0, 1, 1))


def test_resamples_that_have_no_value_widen_the_interval():
    root = Formula("sqrt(gain / asked)", ())
    estimate = set_interval([[1, 1]] * 11 + [[-1, 1]] * 9, range(20), root, UNIT)
    assert astuple(estimate) == pytest.approx((math.sqrt(0.1), 0, 1, 20))
