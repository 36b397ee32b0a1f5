"""The corrected rate, and its part of docs/statistics.md on a smaller run of the same simulation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.stats.correction import corrected_interval
from scripts import simulate_correction as simulation
from tests.stats.test_simulation import TRIALS, at_most, documented

BIT = st.sampled_from([0.0, 1.0])
EXAMPLES = st.lists(
    st.tuples(BIT, st.sampled_from([0.0, 1.0, math.nan]), st.integers(0, 20)), min_size=1, max_size=40
).filter(lambda rows: not all(math.isnan(label) for _, label, _ in rows))


def corrected(rows):
    verdicts, labels, clusters = np.array(rows).T
    return corrected_interval(verdicts, verdicts, labels, clusters)


def ends(estimate):
    return estimate.low, estimate.value, estimate.high


def table(*groups):
    """From counts of each verdict and label."""
    pairs = [pair for count, *pair in groups for _ in range(count)]
    return [(*pair, place) for place, pair in enumerate(pairs)]


@given(EXAMPLES)
def test_the_interval_holds_the_value_whatever_the_order_and_mirrors(rows):
    low, value, high = ends(corrected(rows))
    assert 0 <= low <= value <= high <= 1
    assert low < high
    assert ends(corrected(rows[::-1])) == pytest.approx((low, value, high))
    mirrored = [(1 - verdict, 1 - label, cluster) for verdict, label, cluster in rows]
    assert ends(corrected(mirrored)) == pytest.approx((1 - high, 1 - value, 1 - low))


@given(EXAMPLES)
def test_with_every_example_labelled_the_judge_does_not_matter(rows):
    labelled = [row for row in rows if not math.isnan(row[1])]
    assert corrected(labelled).value == pytest.approx(np.mean([label for _, label, _ in labelled]))


@given(EXAMPLES, BIT, st.integers(0, 20))
def test_a_no_is_the_worst_that_a_skipped_label_could_be(rows, verdict, cluster):
    assert corrected([*rows, (verdict, 0, cluster)]).value <= corrected([*rows, (verdict, 1, cluster)]).value + 1e-9


def test_it_follows_the_published_formulas_on_a_large_sample():
    rows = table((6000, 1, 1), (2000, 1, 0), (500, 0, 1), (1500, 0, 0), (26_000, 1, math.nan), (4000, 0, math.nan))
    verdicts, labels, _ = np.array(rows[:10_000]).T
    weight = 6000 / 8000 - 500 / 2000
    variance = labels.var() / 40_000 + (1 / 10_000 - 1 / 40_000) * (labels - weight * verdicts).var()
    found = corrected(rows)
    assert (found.value, found.n) == (pytest.approx(0.65 + weight * (0.85 - 0.8)), 10_000)
    assert found.high - found.low == pytest.approx(2 * 1.96 * math.sqrt(variance), rel=0.02)


def test_a_judge_that_is_worse_than_chance_leaves_the_labels_alone():
    assert corrected(table((3, 0, 1), (7, 1, 0), (90, 0, math.nan))).value == pytest.approx(0.3)


def test_thirty_labels_that_all_agree_allow_for_a_judge_that_errs_on_a_tenth():
    found = corrected(table((21, 1, 1), (9, 0, 0), (7000, 1, math.nan), (3000, 0, math.nan)))
    assert found.low <= 0.6 < found.value < 0.78 <= found.high


@pytest.mark.parametrize(("labelled", "column"), [(30, 1), (100, 4)])
@pytest.mark.parametrize("scenario", simulation.SYNTHETIC, ids=lambda scenario: scenario.name)
@pytest.mark.slow
def test_it_seldom_misses_and_is_as_wide_as_documented(scenario, labelled, column):
    found = simulation.simulate(scenario, labelled, TRIALS)
    assert found.low + found.high <= at_most(0.05)
    assert found.width == pytest.approx(documented(scenario.name)[column], rel=0.03)


def test_a_real_judge_narrows_it_by_a_tenth(reference_data):
    found = simulation.simulate(simulation.published(reference_data), 100, TRIALS)
    assert found.low + found.high <= at_most(0.05)
    assert found.width <= 0.9 * found.width_alone


@given(EXAMPLES)
def test_a_scale_moves_and_stretches_it(rows):
    verdicts, labels, clusters = np.array(rows).T
    found = corrected_interval(1 + 4 * verdicts, 1 + 4 * verdicts, 1 + 4 * labels, clusters, (1, 5))
    assert ends(found) == pytest.approx([1 + 4 * end for end in ends(corrected(rows))])
