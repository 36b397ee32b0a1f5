"""The rate that people would give, from a judge's verdicts on all examples and people's labels on a random few.

It is prediction-powered inference with a tuned weight (Angelopoulos et al., "PPI++").
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from cutscore.stats.intervals import TAIL, Estimate, usual_cluster_size
from cutscore.stats.resampling import Floats, Integers

# One for each pair of a verdict and a label, so that a sample with no disagreement still allows for some.
_PSEUDO_VERDICTS, _PSEUDO_LABELS = (0.0, 0.0, 1.0, 1.0), (0.0, 1.0, 0.0, 1.0)


def corrected_interval(
    rates: ArrayLike,
    verdicts: ArrayLike,
    labels: ArrayLike,
    clusters: ArrayLike,
    bounds: tuple[float, float] = (0.0, 1.0),
) -> Estimate:
    """The corrected rate with its interval. Each array has an entry for every example, of which some have a label.

    `rates` is the judge's mean over the example's rollouts. `verdicts` and `labels` are the judge's and people's on
    the rollout that was labelled; a label is NaN where none was. All lie within `bounds`, such as the ends of a scale.
    """
    from scipy.special import stdtrit

    bottom, span = bounds[0], bounds[1] - bounds[0]
    table = (np.array([rates, verdicts, labels], dtype=np.float64) - bottom) / span
    groups = np.unique(clusters, return_inverse=True)[1]
    labelled = ~np.isnan(table[2])
    count, size = int(labelled.sum()), usual_cluster_size(groups[labelled])
    value = min(max(_fit(table, np.ones(len(groups)), groups)[0], 0.0), 1.0)
    centre, variance = _fit(
        np.hstack([table, [_PSEUDO_VERDICTS, _PSEUDO_VERDICTS, _PSEUDO_LABELS]]),
        np.append(np.ones(len(groups)), [size] * 4),
        np.append(groups, len(groups) + np.arange(4)),
    )
    effective_count = count / size + 4
    freedom = effective_count - 2  # the mean and the weight were both fitted
    # Half a step, since a rate moves by whole examples.
    radius = float(stdtrit(freedom, 1 - TAIL)) * math.sqrt(variance * effective_count / freedom) + 0.5 / len(groups)
    # Few errors in one direction have a long tail, which a symmetric interval cuts short.
    rate, (said, meant) = float(table[0].mean()), table[1:, labelled]
    low = min(centre - radius, value - rate * _unseen_errors(said, meant, size))
    high = max(centre + radius, value + (1 - rate) * _unseen_errors(1 - said, 1 - meant, size))
    value, low, high = (bottom + span * each for each in (value, max(low, 0.0), min(high, 1.0)))
    return Estimate(value, low, high, count)


def _unseen_errors(given: Floats, deserved: Floats, cluster_size: float) -> float:
    """How much more often than in the sample one verdict may be wrong, by Clopper and Pearson's bound.

    On a scale, the part of a grade that people would not give counts as that part of an error.
    """
    from scipy.special import betaincinv

    upheld = np.minimum(given, deserved)
    errors, right = float((given - upheld).sum()) / cluster_size, float(upheld.sum()) / cluster_size
    return float(betaincinv(errors + 1, right, 1 - TAIL)) - errors / (errors + right) if right else 0.0


def _fit(table: Floats, sizes: Floats, groups: Integers) -> tuple[float, float]:
    """The estimate and its cluster-robust variance."""
    labelled = ~np.isnan(table[2])
    rates, (verdicts, labels) = table[0], table[1:, labelled]
    of_all, of_labelled = sizes / sizes.sum(), sizes[labelled] / sizes[labelled].sum()
    deviations = verdicts - of_labelled @ verdicts
    weight = 0.0
    if np.ptp(verdicts):
        weight = float(np.clip(of_labelled @ (deviations * labels) / (of_labelled @ deviations**2), 0, 1))
    residuals = labels - weight * verdicts
    influence = of_all * weight * (rates - of_all @ rates)
    influence[labelled] += of_labelled * (residuals - of_labelled @ residuals)
    estimate = weight * (of_all @ rates) + of_labelled @ residuals
    return float(estimate), float((np.bincount(groups, influence) ** 2).sum())
