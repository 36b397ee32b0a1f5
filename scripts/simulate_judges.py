"""Measures `versus` criteria and the corrected mean of a scale, and prints the figures for docs/statistics.md."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from cutscore.core.criteria import EVEN, Versus
from cutscore.stats.correction import corrected_interval
from cutscore.stats.intervals import mean_interval
from cutscore.stats.resampling import Floats, Integers
from scripts.simulate_statistics import fails, mean_test, print_table, seeded

SIZES = (11, 12, 20, 50, 112, 300)
LABELS = (30, 100)
EXAMPLES = 300
SCALE = (1.0, 5.0)

_VERSUS = Versus("")
_CALLS = [_VERSUS.judgement(value, "") for value in (0, EVEN, 1)]
_OUTCOMES = np.array([[_VERSUS.of_both_orders(as_a, as_b).value for as_b in _CALLS] for as_a in _CALLS])


class Comparer(NamedTuple):
    """A judge of two responses. All is in standard deviations of a response's quality."""

    noise: float = 0.0
    lean: float = 0.0
    """What it adds to whichever response is A."""
    tie: float = 0.0
    """It calls a tie on a smaller difference."""
    rollouts: int = 1
    drop: float = 0.0
    """How much worse the model has become."""


UNCHANGED = {
    "Exact, and calls no tie": Comparer(),
    "Noisy": Comparer(noise=1, tie=0.3),
    "Noisy, and favours A": Comparer(noise=1, tie=0.3, lean=1),
    "Noisy, and favours B": Comparer(noise=1, tie=0.3, lean=-1),
    "Noisy, favours A, 4 rollouts each": Comparer(noise=1, tie=0.3, lean=1, rollouts=4),
}
WORSE = {
    "Noisy; the model got worse": Comparer(noise=1, tie=0.3, drop=0.5),
    "Noisy, and favours A; the model got worse": Comparer(noise=1, tie=0.3, lean=1, drop=0.5),
}


def failure_rate(name: str, n: int, trials: int) -> float:
    """How often `no_drop` fails on a `versus` metric."""
    judge, generator = (UNCHANGED | WORSE)[name], seeded(name, n)
    ours, theirs = generator.normal(size=(2, trials, n, judge.rollouts))

    def verdicts(lead: Floats) -> Integers:
        """0 for B, 1 for a tie and 2 for A, which leads by so much."""
        seen = lead + judge.lean + judge.noise * generator.normal(size=lead.shape)
        return np.digitize(seen, [-judge.tie, judge.tie])

    lead = ours - judge.drop - theirs
    changes = _OUTCOMES[verdicts(lead), verdicts(-lead)].mean(axis=2) - EVEN
    return float(np.mean([_fails(tuple(run)) for run in np.sort(changes).tolist()]))


@cache
def _fails(changes: tuple[float, ...]) -> bool:
    return fails([mean_test(np.array(changes), np.arange(len(changes)))])


class Grader(NamedTuple):
    """A judge on the scale, beside people who give each grade with these chances."""

    grade: Callable[[Generator, Floats], Floats]
    """From people's grades, before rounding."""
    chances: Sequence[float] = (0.1, 0.15, 0.2, 0.3, 0.25)


def _off_by(bias: float, noise: float) -> Callable[[Generator, Floats], Floats]:
    return lambda generator, people: people + generator.normal(bias, noise, people.shape)


def _seldom_fooled(generator: Generator, people: Floats) -> Floats:
    return np.where(generator.random(people.shape) < 0.1, 5, people)


GRADERS = {
    "Close to people": Grader(_off_by(0, 0.5)),
    "Lenient by a point": Grader(_off_by(1, 0.7)),
    "Harsh by a point": Grader(_off_by(-1, 0.7)),
    "Exact, but gives a tenth a 5": Grader(_seldom_fooled),
    "Useless: any grade": Grader(lambda generator, people: generator.uniform(0.5, 5.5, people.shape)),
    "Useless: always 4": Grader(lambda _, people: np.full(people.shape, 4.0)),
    "Lenient, where people give 90% a 5": Grader(_off_by(1, 0.7), (0.04, 0.01, 0.01, 0.04, 0.9)),
    "Lenient, where people give 1 or 5": Grader(_off_by(1, 1.5), (0.3, 0, 0, 0, 0.7)),
}


def scale_misses(name: str, labelled: int, trials: int) -> list[float]:
    """How often the lower end is above people's mean and the upper end below it; the width; that of the labels'."""
    judge, generator, grades = GRADERS[name], seeded(name, labelled), np.arange(SCALE[0], SCALE[1] + 1)
    truth, clusters = grades @ judge.chances, np.arange(EXAMPLES)
    all_people = generator.choice(grades, (trials, EXAMPLES), p=judge.chances)
    all_verdicts = np.clip(judge.grade(generator, all_people).round(), *SCALE)
    outcomes = []
    for people, verdicts in zip(all_people, all_verdicts, strict=True):
        found = corrected_interval(verdicts, verdicts, np.where(clusters < labelled, people, np.nan), clusters, SCALE)
        alone = mean_interval(people[:labelled], clusters[:labelled], SCALE)
        outcomes.append([found.low > truth, found.high < truth, found.high - found.low, alone.high - alone.low])
    return list(np.mean(outcomes, axis=0))


def versus_table(trials: int) -> Iterator[Sequence[str]]:
    yield ["Judge", *(f"n={n}" for n in SIZES)]
    for name in UNCHANGED | WORSE:
        yield [name, *(f"{failure_rate(name, n, trials):.1%}" for n in SIZES)]


def scale_table(trials: int) -> Iterator[Sequence[str]]:
    yield ["Judge", "Labels", "Misses", "Low", "High", "Width", "Labels alone"]
    for name in GRADERS:
        for labelled in LABELS:
            low, high, width, alone = scale_misses(name, labelled, trials)
            yield [name, str(labelled), *(f"{x:.1%}" for x in (low + high, low, high)), f"{width:.2f}", f"{alone:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000, help="simulated runs for each figure")
    trials = parser.parse_args().trials
    print_table("The corrected mean of a scale", scale_table(trials))
    print_table("How often no_drop fails a versus criterion", versus_table(trials))


if __name__ == "__main__":
    main()
