"""Whether a drop from a baseline is more than chance.

If the model has not changed, each cluster's two results could as well have come the other way round. A p-value is the
share of such swaps that show a drop at least as large as the real one. It is NaN where the change is not finite.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from cutscore.stats.resampling import SEED, Floats, Integers, Statistic, batches, cluster_totals, distinct_rows

ALPHA = 0.05
_LARGE_DROP = 0.25
_ENOUGH_CLUSTERS = 11
_TIE = 1e-9
_MOST_ENUMERATED = 1 << 16
_DRAWS = 9999


@dataclass(frozen=True, kw_only=True, slots=True)
class DropTest:
    """What `no_drop` is decided on."""

    p_value: float
    """Before any correction for other tests."""
    drop: float
    """As a share of the metric's range. A gain is negative."""
    clusters: int
    changed: int
    """The clusters whose results moved the metric."""

    @property
    def fails_anyway(self) -> bool:
        """Whether the drop is too large to pass for want of significance.

        It may pass only if this test alone could have shown it, on enough clusters, and did not. Noisy scores on a
        dozen examples often move so far by chance, and failing all of those would break the test's level.
        """
        could_tell = self.clusters >= _ENOUGH_CLUSTERS and can_be_significant(self.changed)
        return self.drop > _LARGE_DROP + _TIE and (self.p_value <= ALPHA or not could_tell)


def can_be_significant(clusters: int) -> bool:
    """Whether a drop in every one of so many clusters would be significant."""
    return 0.5**clusters <= ALPHA


def changed_clusters(after: Floats, before: Floats, clusters: ArrayLike, statistic: Statistic) -> int:
    """How many clusters would alter the statistic of `after`'s totals, if each alone had its rows of `before`."""
    whole = after.sum(axis=0, keepdims=True)
    with np.errstate(invalid="ignore"):
        effects = statistic(whole + cluster_totals(before - after, clusters)) - statistic(whole)
    return int((np.abs(effects) > _TIE).sum())


def mean_drop_test(changes: Floats, clusters: ArrayLike, drop: float) -> DropTest:
    """The test of a drop in a mean, from each example's change."""
    column = changes[:, np.newaxis]
    changed = changed_clusters(column, 0 * column, clusters, np.ravel)
    return DropTest(
        p_value=drop_p_value(changes, clusters), drop=drop, clusters=len(np.unique(clusters)), changed=changed
    )


def drop_p_value(differences: ArrayLike, clusters: ArrayLike) -> float:
    """The p-value of a drop in a mean, from each example's score minus its score in the baseline."""
    sums = cluster_totals(np.asarray(differences, dtype=np.float64).reshape(-1, 1), clusters)
    # Rounding makes neither a change of no change nor two sizes of one.
    moves = np.where(np.abs(sums) <= _TIE, 0, sums.round(12))
    moved = max(1, int(np.count_nonzero(moves)))
    p_value = _swap_test(moves, lambda gaps: gaps[:, 0] / moved)
    if p_value != 1 / (1 + _DRAWS):
        return p_value
    # Random swaps resolve no further, which a correction for many tests needs. Hoeffding's bound goes on.
    return min(p_value, math.exp(-float(moves.sum() ** 2 / (2 * (moves**2).sum()))))


def set_drop_p_value(after: ArrayLike, before: ArrayLike, clusters: ArrayLike, statistic: Statistic) -> float:
    """The p-value of a drop in a statistic of totals, from each example's row in both runs."""
    later, earlier = np.asarray(after, dtype=np.float64), np.asarray(before, dtype=np.float64)
    both = later.sum(axis=0) + earlier.sum(axis=0)

    def change(gaps: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return statistic((both + gaps) / 2) - statistic((both - gaps) / 2)

    return _swap_test(cluster_totals(later - earlier, clusters), change)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that, with no real drop, the chance that any is at most 0.05 is at most 0.05."""
    adjusted = [math.nan] * len(p_values)
    ranked = sorted((p, place) for place, p in enumerate(p_values) if not math.isnan(p))
    highest = 0.0
    for rank, (p, place) in enumerate(ranked):
        highest = adjusted[place] = max(highest, min(1.0, p * (len(p_values) - rank)))
    return adjusted


def _swap_test(moves: Floats, change: Statistic) -> float:
    """The p-value. `moves` is how each cluster's totals moved; `change` turns their sum into the metric's change."""
    observed = float(change(moves.sum(axis=0, keepdims=True))[0]) if np.isfinite(moves).all() else math.nan
    if not math.isfinite(observed):
        return math.nan
    moves = moves[moves.any(axis=1)]
    if not len(moves):
        return 1.0
    # A move and its reverse are of one kind, and only the number of each kind that points forwards matters.
    moves *= np.sign(moves[np.arange(len(moves)), (moves != 0).argmax(axis=1)])[:, np.newaxis]
    kinds, counts = distinct_rows(moves)

    def as_low(forwards: Floats) -> Floats:
        return np.where(change(forwards @ (2 * kinds) - counts @ kinds) > observed + _TIE, 0.0, 1.0)

    if np.log2(counts + 1).sum() <= math.log2(_MOST_ENUMERATED):
        return min(1.0, math.fsum(chances @ as_low(swaps) for swaps, chances in _every_swap(counts, sum(kinds.shape))))
    # Counting the real outcome among the draws keeps the test's level.
    return (1 + math.fsum(as_low(swaps).sum() for swaps in _random_swaps(counts, sum(kinds.shape)))) / (1 + _DRAWS)


def _every_swap(counts: Integers, width: int) -> Iterator[tuple[Floats, Floats]]:
    """Batches of how many of each kind point forwards, with the chance of each."""
    chances = [_fair_binomial(count) for count in counts.tolist()]
    shape = [len(chance) for chance in chances]
    for batch in batches(math.prod(shape), width):
        forwards = np.unravel_index(np.arange(batch.start, batch.stop), shape)
        joint = np.prod([chance[heads] for chance, heads in zip(chances, forwards, strict=True)], axis=0)
        yield np.column_stack(forwards).astype(np.float64), joint


def _fair_binomial(tosses: int) -> Floats:
    outcomes = 1 << tosses
    ways = accumulate(range(tosses), lambda last, heads: last * (tosses - heads) // (heads + 1), initial=1)
    return np.array([way / outcomes for way in ways])


def _random_swaps(counts: Integers, width: int) -> Iterator[Floats]:
    generator = np.random.default_rng(SEED)
    repeated = np.flatnonzero(counts > 1)
    for batch in batches(_DRAWS, width):
        # A single toss is one random bit, which is many times cheaper than a binomial draw.
        random_bytes = generator.integers(256, size=(len(batch), len(counts) // 8 + 1), dtype=np.uint8)
        forwards = np.unpackbits(random_bytes, axis=1, count=len(counts)).astype(np.float64)
        forwards[:, repeated] = generator.binomial(counts[repeated], 0.5, (len(batch), len(repeated)))
        yield forwards
