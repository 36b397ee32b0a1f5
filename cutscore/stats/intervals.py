"""Two-sided 95% intervals for means, for metrics over a whole set, and for paired changes in either.

`clusters` holds an id for each example; examples that share one count as dependent. `bounds` is the metric's range.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from cutscore.stats.resampling import SEED, Floats, Statistic, batches, cluster_totals, distinct_rows

Bounds = tuple[float, float]

TAIL = 0.025
_Z = NormalDist().inv_cdf(1 - TAIL)
_RESAMPLES = 4000


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int
    """Examples, not rollouts or clusters."""

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def without_interval(self) -> "Estimate":
        """Its ends are NaN, which JSON holds as null."""
        return Estimate(self.value, math.nan, math.nan, self.n)


def mean_interval(values: ArrayLike, clusters: ArrayLike, bounds: Bounds) -> Estimate:
    """The mean of one value for each example. Wilson's interval if they are binary and independent, else t."""
    scores = np.asarray(values, dtype=np.float64)
    if _are_independent_draws(scores, clusters, bounds):
        return _estimate(_mean(scores), _wilson(scores, bounds), bounds, len(scores))
    return _t_interval(scores, clusters, bounds)


def change_interval(differences: ArrayLike, clusters: ArrayLike, bounds: Bounds) -> Estimate:
    """The mean of each example's change from a baseline, with a t interval."""
    changes = np.asarray(differences, dtype=np.float64)
    fall, rise = _bounds_of_change(bounds)
    by_t = _t_interval(changes, clusters, (fall, rise))
    if not _are_independent_draws(changes, clusters, (fall, 0.0, rise)):
        return by_t
    # When binary scores flip mostly one way, t is too short on that side and Tango's interval on the other.
    ups, downs, n = int((changes > 0).sum()), int((changes < 0).sum()), by_t.n
    ends = min(by_t.low, fall * _tango_high(downs, ups, n)), max(by_t.high, rise * _tango_high(ups, downs, n))
    return _estimate(by_t.value, ends, (fall, rise), n)


def set_interval(totals: ArrayLike, clusters: ArrayLike, statistic: Statistic, bounds: Bounds) -> Estimate:
    """A statistic of the sums of `totals`, which has a row for each example, by a Bayesian bootstrap of clusters.

    Resampling cannot show an error that the run did not make, so each end also weighs one pseudo-cluster that pulls
    its way. For precision or recall, that gives the interval of Clopper and Pearson.
    """
    examples = np.asarray(totals, dtype=np.float64)
    value = float(statistic(examples.sum(axis=0, keepdims=True))[0]) if len(examples) else math.nan
    if not math.isfinite(value):
        return Estimate(math.nan, float(bounds[0]), float(bounds[1]), len(examples))
    plain, lows, highs = np.hstack(list(_bootstrap(examples, clusters, statistic, bounds)))
    low = np.quantile(np.nan_to_num(lows, nan=bounds[0]), TAIL, method="lower")
    high = np.quantile(np.nan_to_num(highs, nan=bounds[1]), 1 - TAIL, method="higher")
    # Macro F1 runs low on a sample, and as much again on its resamples. The end that this puts at risk allows for both.
    bias = np.where(np.isfinite(plain), np.clip(plain, *bounds) - value, 0).mean()
    return _estimate(value, (float(low - 2 * max(bias, 0)), float(high - 2 * min(bias, 0))), bounds, len(examples))


def set_change_interval(
    after: ArrayLike, before: ArrayLike, clusters: ArrayLike, statistic: Statistic, bounds: Bounds
) -> Estimate:
    """The change in a statistic between two runs of the same examples, with the same resamples of both."""

    def change(totals: Floats) -> Floats:
        later, earlier = np.hsplit(totals, 2)
        with np.errstate(invalid="ignore"):
            return statistic(later) - statistic(earlier)

    return set_interval(np.hstack([after, before]), clusters, change, _bounds_of_change(bounds))


def _bounds_of_change(bounds: Bounds) -> Bounds:
    return bounds[0] - bounds[1], bounds[1] - bounds[0]


def _are_independent_draws(scores: Floats, clusters: ArrayLike, outcomes: tuple[float, ...]) -> bool:
    return 0 < len(scores) == len(np.unique(clusters)) and bool(np.isin(scores, outcomes).all())


def _mean(scores: Floats) -> float:
    # Rounding may carry a mean past its values, and so past the end of its range.
    return float(np.clip(math.fsum(scores.tolist()) / len(scores), scores.min(), scores.max()))


def _estimate(value: float, ends: Bounds, bounds: Bounds, n: int) -> Estimate:
    low, high = np.clip(ends, *bounds).tolist()
    return Estimate(value, min(low, value), max(high, value), n)


def _wilson(scores: Floats, bounds: Bounds) -> Bounds:
    n, right = len(scores), int((scores == bounds[1]).sum())
    centre, radius = right + _Z**2 / 2, _Z * math.sqrt(right * (n - right) / n + _Z**2 / 4)
    scale = (bounds[1] - bounds[0]) / (n + _Z**2)
    return bounds[0] + (centre - radius) * scale, bounds[0] + (centre + radius) * scale


def _tango_high(ups: int, downs: int, n: int) -> float:
    """The largest change that a score test on paired proportions accepts."""
    accepted, rejected = (ups - downs) / n, 1.0
    for _ in range(60):
        change = (accepted + rejected) / 2
        slope = (2 * n - ups + downs) * change - ups - downs
        likeliest_down = (math.sqrt(max(0, slope**2 + 8 * n * downs * change * (1 - change))) - slope) / (4 * n)
        if (ups - downs - n * change) ** 2 <= _Z**2 * n * (2 * likeliest_down + change * (1 - change)):
            accepted = change
        else:
            rejected = change
    return accepted


def _t_interval(scores: Floats, clusters: ArrayLike, bounds: Bounds) -> Estimate:
    """Cluster-robust, with a pseudo-cluster at each end of the range, without which it fails on skewed scores."""
    from scipy.special import stdtrit

    n = len(scores)
    if not n or not np.isfinite(scores).all():
        return Estimate(math.nan, float(bounds[0]), float(bounds[1]), n)
    order = np.argsort(scores)  # so that rounding does not depend on the order of the examples
    observed = cluster_totals(np.column_stack([scores[order], np.ones(n)]), np.asarray(clusters)[order])
    usual_size = usual_cluster_size(clusters)
    sums, sizes = np.vstack([observed, [[end * usual_size, usual_size] for end in bounds]]).T
    weight = n + 2 * usual_size
    centre = math.fsum(sums.tolist()) / weight
    # Clusters of unequal size tell less than their number suggests.
    effective_count = weight / usual_size
    squares = math.fsum(((sums - sizes * centre) ** 2).tolist())
    error = math.sqrt(squares * effective_count / (effective_count - 1)) / weight
    radius = float(stdtrit(effective_count - 1, 1 - TAIL)) * error
    return _estimate(_mean(scores), (centre - radius, centre + radius), bounds, n)


def _bootstrap(examples: Floats, clusters: ArrayLike, statistic: Statistic, bounds: Bounds) -> Iterator[Floats]:
    """Batches of the statistic on resamples, in three rows: as they are, pulled down, and pulled up."""
    rows, counts = distinct_rows(cluster_totals(examples, clusters))
    down, up = _steepest_rows(counts @ rows, _usual_entries(rows, counts.astype(np.float64)), statistic)
    cluster_share = usual_cluster_size(clusters) / len(examples)
    generator = np.random.default_rng(SEED)
    for batch in batches(_RESAMPLES, sum(rows.shape)):
        weights = generator.standard_gamma(counts, (len(batch), len(counts)))
        mean_weight = weights.sum(axis=1) / counts.sum()
        resampled = weights @ rows / mean_weight[:, np.newaxis]
        plain = statistic(resampled)
        # The pseudo-cluster is tried in two forms. As a row of totals it allows for a rare class; as a share of the
        # set that scores an end of the range, for a cluster far worse than any that was seen.
        pseudo_weight = generator.standard_exponential(len(batch)) / mean_weight
        as_row = [statistic(resampled + np.outer(pseudo_weight, row)) for row in (down, up)]
        pull = pseudo_weight * cluster_share
        as_share = [(plain + pull * end) / (1 + pull) for end in bounds]
        yield np.array([plain, np.minimum(as_row[0], as_share[0]), np.maximum(as_row[1], as_share[1])])


def usual_cluster_size(clusters: ArrayLike) -> float:
    """The mean, over the examples, of the size of the cluster that each is in."""
    sizes = np.unique(clusters, return_counts=True)[1]
    return float(sizes @ sizes / sizes.sum())


def _usual_entries(rows: Floats, counts: Floats) -> Floats:
    """What one cluster usually adds to each column that it adds to. An empty column takes the largest of the rest."""
    mass = counts @ np.abs(rows)
    usual = counts @ rows**2 / np.where(mass > 0, mass, 1)
    return np.where(mass > 0, usual, usual.max(initial=0) or 1)


def _steepest_rows(whole: Floats, entries: Floats, statistic: Statistic) -> list[Floats]:
    """The rows of one cluster's size that most lower, and most raise, the statistic when added to the totals."""
    effects = statistic(whole + np.diag(entries)) - statistic(whole[np.newaxis])
    effects = np.where(np.isfinite(effects), effects, 0)
    pulls = np.maximum(-effects, 0), np.maximum(effects, 0)
    return [entries * pull / (np.linalg.norm(pull) or 1) for pull in pulls]
