"""Sets `flip_chance` beside how often a second run does flip a gate, and prints the figures for docs/statistics.md."""

import argparse
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from cutscore.stats.reruns import rerun_noise
from cutscore.stats.resampling import Floats
from scripts.simulate_statistics import print_table, seeded

SIZES = ((20, 2), (20, 8), (100, 4), (1000, 2), (1000, 8))
"""Examples, and rollouts of each."""
BANDS = {"under 5%": (0, 0.05), "5 to 20%": (0.05, 0.2), "over 20%": (0.2, 1)}
_THRESHOLDS = 40

Model = Callable[[Generator, tuple[int, int, int, int]], Floats]
"""Gives scores by run, rollout, trial and example. Both runs of a trial have the same examples."""


def binary(chances: Callable[[Generator, tuple[int, ...]], Floats]) -> Model:
    return lambda generator, shape: (generator.random(shape) < chances(generator, shape[2:])).astype(np.float64)


def wobbling(share: float) -> Model:
    """Real scores, of which this share of the examples vary."""

    def scores(generator: Generator, shape: tuple[int, int, int, int]) -> Floats:
        widths = generator.uniform(0, 0.4, shape[2:]) * (generator.random(shape[2:]) < share)
        return generator.uniform(0.4, 1, shape[2:]) - widths * generator.random(shape)

    return scores


def collapsing(generator: Generator, shape: tuple[int, int, int, int]) -> Floats:
    return generator.uniform(0.9, 1, shape) * (generator.random(shape) > 0.02)


MODELS: dict[str, Model] = {
    "Binary, most examples vary": binary(lambda generator, shape: generator.beta(2, 1, shape)),
    "Binary, 5% of examples vary": binary(
        lambda generator, shape: np.where(generator.random(shape) < 0.05, 0.5, generator.random(shape) < 0.8)
    ),
    "Binary, 2% of cases wrong": binary(lambda generator, shape: np.full(shape, 0.98)),
    "Real, all examples vary": wobbling(1),
    "Real, 5% of examples vary": wobbling(0.05),
    "Real, 2% of cases fall to 0": collapsing,
}


def predicted_and_observed(name: str, examples: int, rollouts: int, trials: int) -> tuple[Floats, Floats]:
    """For many gates on each trial: the first run's `flip_chance`, and whether the second gave the other verdict."""
    generator = seeded(name, examples, rollouts)
    scores = MODELS[name](generator, (2, rollouts, trials, examples))
    first, second = scores.mean(axis=(1, 3))
    noise = rerun_noise(scores[0].var(axis=0, ddof=1), np.full(examples, float(rollouts)), float("Binary" in name))
    # Far enough to each side that hardly any gate beyond could flip, and within the range, as a gate must be.
    edges = first + 5 * (second - first).std() * generator.uniform(-1, 1, (_THRESHOLDS, trials))
    possible = (edges > 0) & (edges < 1)
    return noise.flip_chance(abs(edges - first))[possible], ((first > edges) != (second > edges))[possible]


def by_band(name: str, examples: int, rollouts: int, trials: int) -> list[tuple[float, float]]:
    """The mean prediction and the share of flips, among the gates whose prediction lies in each band."""
    predicted, flipped = predicted_and_observed(name, examples, rollouts, trials)
    chosen = [(low <= predicted) & (predicted < high) for low, high in BANDS.values()]
    return [(float(predicted[each].mean()), float(flipped[each].mean())) for each in chosen]


def flip_table(trials: int) -> Iterator[Sequence[str]]:
    yield ["Scores", "Examples", "Rollouts", *(f"Predicted {band}" for band in BANDS)]
    for name in MODELS:
        for examples, rollouts in SIZES:
            cells = (f"{said:.1%}, {seen:.1%}" for said, seen in by_band(name, examples, rollouts, trials))
            yield [name, f"{examples:,}", str(rollouts), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="simulated pairs of runs for each row")
    print_table("The chance of a flip: predicted, observed", flip_table(parser.parse_args().trials))


if __name__ == "__main__":
    main()
