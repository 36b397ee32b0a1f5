"""How far the mean would move if the same examples were run again, judged from how their rollouts differ."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from cutscore.stats.resampling import Floats


@dataclass(frozen=True, kw_only=True, slots=True)
class RerunNoise:
    """The normal distribution of a second run's mean minus the first's. Given arrays, it has one for each place."""

    deviation: Any
    step: float
    """The least by which the mean can move; 0 unless scores are binary."""

    def flip_chance(self, margin: Any) -> Any:
        """The chance that the mean crosses an edge that lies `margin` away."""
        from scipy.special import ndtr

        if self.step:  # the edge then acts as if it lay midway between two possible means
            margin = (np.floor(margin / self.step) + 0.5) * self.step
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.deviation > 0, ndtr(-margin / self.deviation), 0.0)

    def safe_margin(self, chance: float) -> float:
        """The margin from which the chance of a flip is below `chance`."""
        return float(self.deviation) * NormalDist().inv_cdf(1 - chance) + self.step / 2


def rerun_noise(variances: Floats, rollouts: Floats, binary_range: float = 0.0) -> RerunNoise:
    """The noise of a rerun, from each example's sample variance, on the last axis, and its count of rollouts.

    `binary_range` is the distance between the two scores, where no others occur and the counts are equal.
    """
    # Examples that seldom vary look constant in a few rollouts, so half an example with one odd rollout is added.
    total = (variances / rollouts).sum(axis=-1) + (binary_range / rollouts[0]) ** 2 / 2
    return RerunNoise(deviation=np.sqrt(2 * total) / len(rollouts), step=binary_range / float(rollouts.sum()))
