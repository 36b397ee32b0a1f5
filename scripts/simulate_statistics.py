"""Measures cutscore's intervals and its no_drop test on simulated runs, and prints the figures for docs/statistics.md.

The rows on real OCR scores need CUTSCORE_REFERENCE_DATA to name a folder that holds fox/ocr_large.jsonl,
fox/ocr_small.jsonl and fox/focus_benchmark_test/en_page_ocr.json.
"""

import argparse
import json
import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from cutscore.core.types import Metric, SetMetric
from cutscore.metrics.classification import MACRO_F1, MACRO_F1_OF_PRESENT, recall_of
from cutscore.metrics.text import similarity
from cutscore.runs.records import PlannedBenchmark, PlannedExample, Result
from cutscore.stats.formulas import Formula
from cutscore.stats.intervals import Estimate, change_interval, mean_interval, set_change_interval, set_interval
from cutscore.stats.resampling import Floats, Integers
from cutscore.stats.significance import (
    ALPHA,
    DropTest,
    changed_clusters,
    holm,
    mean_drop_test,
    set_drop_p_value,
)
from cutscore.verdict.evidence import Evidence

UNIT = (0.0, 1.0)
SIZES = (20, 112)
POWER_SIZES = (20, 50, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000, 3000, 4000, 5000)
UNEQUAL_SIZE = 40
UNEQUAL_ROLLOUTS = ((1, 8), (8, 1))
FEW_SIZES = (2, 3, 4, 7, 10, 11, 12, 15, 19)
NOISES = (0.0, 0.05, 0.1, 0.2)

Draw = Callable[[Generator, int], tuple[Floats, Integers]]
"""Gives one run's score, or row of totals, for each of n examples, and their clusters."""
Trial = Callable[[Generator, int], DropTest]
"""Gives the test of one pair of runs of n examples."""


@dataclass(frozen=True)
class Scenario:
    name: str
    truth: float
    estimate: Callable[[Generator, int], Estimate]


def seeded(*names: object) -> Generator:
    """A generator of its own for each figure, so that leaving one out moves no other."""
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def ocr_scores(folder: Path) -> tuple[Floats, Floats]:
    """Each page's similarity under a large and a small OCR model."""
    records = json.loads((folder / "fox/focus_benchmark_test/en_page_ocr.json").read_bytes())
    labels = {record["image"]: record["conversations"][1]["value"].strip() for record in records}

    def scores(name: str) -> Floats:
        lines = map(json.loads, (folder / "fox" / name).read_bytes().splitlines())
        responses = {line["image"]: line["response"].strip() for line in lines}
        return np.array([similarity(responses[image], label) for image, label in labels.items()])

    return scores("ocr_large.jsonl"), scores("ocr_small.jsonl")


def resampled(population: Sequence[float] | Floats, chances: Sequence[float] | None = None) -> Draw:
    return lambda generator, n: (generator.choice(population, n, p=chances), np.arange(n))


def pages(generator: Generator, n: int) -> tuple[Floats, Integers]:
    """Binary scores with a mean of 0.8, in clusters of uneven size that are mostly easy and sometimes hard."""
    clusters = np.cumsum(generator.random(n) < 1 / 5)
    chances = generator.beta(0.8, 0.2, clusters[-1] + 1)
    return (generator.random(n) < chances[clusters]).astype(np.float64), clusters


class Classifier:
    """A model that knows each example's class with chance `skill`, and otherwise guesses evenly."""

    def __init__(self, formula: str, shares: Sequence[float], skill: float) -> None:
        classes = [str(place) for place in range(len(shares))]
        self.formula = Formula(formula, classes)
        self._shares, self._skill = shares, skill
        self._rows = np.array([[self.formula.row([(truth, answer)], {}) for answer in classes] for truth in classes])
        confusion = np.array(shares)[:, np.newaxis] * (skill * np.eye(len(shares)) + (1 - skill) / len(shares))
        self.truth = float(self.formula(np.tensordot(confusion, self._rows)[np.newaxis])[0])

    def examples(self, generator: Generator, n: int) -> tuple[Integers, Floats]:
        """Their classes and how hard they are."""
        return generator.choice(len(self._shares), n, p=self._shares), generator.random(n)

    def run(self, generator: Generator, classes: Integers, hardness: Floats) -> Floats:
        guesses = generator.integers(len(self._shares), size=len(classes))
        return self._rows[classes, np.where(hardness < self._skill, classes, guesses)]


def of_mean(name: str, truth: float, draw: Draw) -> Scenario:
    return Scenario(name, truth, lambda generator, n: mean_interval(*draw(generator, n), UNIT))


def of_change(name: str, truth: float, draw: Draw) -> Scenario:
    return Scenario(name, truth, lambda generator, n: change_interval(*draw(generator, n), UNIT))


def of_set(name: str, model: Classifier) -> Scenario:
    def estimate(generator: Generator, n: int) -> Estimate:
        return set_interval(model.run(generator, *model.examples(generator, n)), np.arange(n), model.formula, UNIT)

    return Scenario(f"{name} ({model.truth:.2f})", model.truth, estimate)


def of_set_change(name: str, after: Classifier, before: Classifier) -> Scenario:
    def estimate(generator: Generator, n: int) -> Estimate:
        examples = after.examples(generator, n)
        runs = after.run(generator, *examples), before.run(generator, *examples)
        return set_change_interval(*runs, np.arange(n), after.formula, UNIT)

    return Scenario(f"{name} ({before.truth:.2f} to {after.truth:.2f})", after.truth - before.truth, estimate)


def three_classes(skill: float, formula: str = MACRO_F1) -> Classifier:
    return Classifier(formula, (0.6, 0.3, 0.1), skill)


def wilson_scenarios() -> list[Scenario]:
    return [of_mean(f"Binary, mean {p}", p, resampled([1.0, 0.0], [p, 1 - p])) for p in (0.5, 0.8, 0.9, 0.95)]


def synthetic_scenarios() -> list[Scenario]:
    def four_rollouts(generator: Generator, n: int) -> tuple[Floats, Integers]:
        return generator.binomial(4, generator.beta(0.9, 0.1, n)) / 4, np.arange(n)

    def changed_pages(generator: Generator, n: int) -> tuple[Floats, Integers]:
        scores, clusters = pages(generator, n)
        return scores - (generator.random(n) < 0.9), clusters

    def ratio_on_pages(generator: Generator, n: int) -> Estimate:
        scores, clusters = pages(generator, n)
        return set_interval(np.column_stack([scores, np.ones(n)]), clusters, Formula("right / asked", ()), UNIT)

    return [
        of_mean("Binary, 4 rollouts each, mean 0.9", 0.9, four_rollouts),
        of_mean("Binary in clusters, mean 0.8", 0.8, pages),
        of_change("Change, binary: 5% flip each way", 0, resampled([-1.0, 1.0, 0.0], [0.05, 0.05, 0.9])),
        of_change("Change, binary: 5% turn wrong, none right", -0.05, resampled([-1.0, 0.0], [0.05, 0.95])),
        of_change("Change, binary: 2.5% turn wrong, none right", -0.025, resampled([-1.0, 0.0], [0.025, 0.975])),
        of_change("Change, binary in clusters: 0.9 to 0.8", -0.1, changed_pages),
        of_set("Macro F1, 3 uneven classes", three_classes(0.6)),
        of_set("Macro F1, 3 uneven classes", three_classes(0.95)),
        of_set("Macro F1, 10 classes", Classifier(MACRO_F1, [0.1] * 10, 0.8)),
        of_set("Macro F1, 30 classes", Classifier(MACRO_F1, [1 / 30] * 30, 0.8)),
        of_set("Macro F1 of those present, 10 classes", Classifier(MACRO_F1_OF_PRESENT, [0.1] * 10, 0.8)),
        of_set("Recall of a class of 10%", three_classes(0.7, recall_of("2"))),
        Scenario("Ratio of counts in clusters (0.80)", 0.8, ratio_on_pages),
        of_set_change("Change in macro F1", three_classes(0.7), three_classes(0.8)),
    ]


def ocr_scenarios(large: Floats, small: Floats) -> list[Scenario]:
    return [
        of_mean(f"Real OCR, large model, mean {large.mean():.3f}", float(large.mean()), resampled(large)),
        of_mean(f"Real OCR, small model, mean {small.mean():.3f}", float(small.mean()), resampled(small)),
        of_change("Change, real OCR: large to small", float((small - large).mean()), resampled(small - large)),
    ]


def misses(scenario: Scenario, n: int, trials: int) -> tuple[float, float, float]:
    """How often the lower end is above the truth, how often the upper end is below it, and the mean width."""
    generator = seeded(scenario.name, n)
    estimates = (scenario.estimate(generator, n) for _ in range(trials))
    lows, highs = np.array([(estimate.low, estimate.high) for estimate in estimates]).T
    return float((lows > scenario.truth).mean()), float((highs < scenario.truth).mean()), float((highs - lows).mean())


def mean_test(changes: Floats, clusters: Integers) -> DropTest:
    return mean_drop_test(changes, clusters, -float(changes.mean()))


@cache
def flips_test(wrong: int, right: int, same: int) -> DropTest:
    return mean_test(np.repeat([-1.0, 1.0, 0.0], [wrong, right, same]), np.arange(wrong + right + same))


def binary_flips(noise: float, drop: float = 0) -> Trial:
    """`noise` is the share of examples on which two runs of one model differ."""
    chances = [noise / 2 + drop, noise / 2, 1 - noise - drop]
    return lambda generator, n: flips_test(*generator.multinomial(n, chances).tolist())


def unchanged_models() -> dict[str, Trial]:
    model = three_classes(0.6)

    def continuous(generator: Generator, n: int) -> DropTest:
        return mean_test(generator.beta(9, 1, n) - generator.beta(9, 1, n), np.arange(n))

    def in_clusters(generator: Generator, n: int) -> DropTest:
        _, clusters = pages(generator, n)
        after, before = generator.random((2, n)) < generator.beta(0.8, 0.2, (2, clusters[-1] + 1))[:, clusters]
        return mean_test(after.astype(np.float64) - before, clusters)

    def macro_f1(generator: Generator, n: int) -> DropTest:
        examples = model.examples(generator, n)
        runs = model.run(generator, *examples), model.run(generator, *examples)
        after, before = model.formula(np.sum(runs, axis=1)).tolist()
        return DropTest(
            p_value=set_drop_p_value(*runs, np.arange(n), model.formula),
            drop=before - after,
            clusters=n,
            changed=changed_clusters(*runs, np.arange(n), model.formula),
        )

    return {
        "Binary, 20% of examples flip": binary_flips(0.2),
        "Skewed scores from 0 to 1": continuous,
        "Binary in clusters": in_clusters,
        "Macro F1": macro_f1,
    }


def unchanged_ocr(large: Floats, small: Floats) -> Trial:
    """A model that reads each page as either of the two does, by the toss of a coin."""

    def trial(generator: Generator, n: int) -> DropTest:
        chosen = generator.integers(len(large), size=n)
        after, before = np.where(generator.random((2, n)) < 0.5, large[chosen], small[chosen])
        return mean_test(after - before, np.arange(n))

    return trial


Tries = Callable[[Generator, int], tuple[Floats, Integers]]
"""Gives so many rollouts of one model, a row for each, and the examples' clusters. NaN is a case with no score."""


def nearly_always_right(generator: Generator, rollouts: int, n: int = UNEQUAL_SIZE) -> tuple[Floats, Integers]:
    return (generator.random((rollouts, n)) < 0.97).astype(np.float64), np.arange(n)


def wrong_by_the_page(generator: Generator, rollouts: int) -> tuple[Floats, Integers]:
    scores, _ = nearly_always_right(generator, rollouts)
    clusters = np.arange(UNEQUAL_SIZE) // 2
    return scores[:, clusters], clusters


def often_inapplicable(generator: Generator, rollouts: int) -> tuple[Floats, Integers]:
    scores, clusters = nearly_always_right(generator, rollouts)
    return np.where(generator.random(scores.shape) < 0.3, np.nan, scores), clusters


UNEQUAL_MODELS: dict[str, tuple[str, Tries]] = {
    "Binary, mean 0.97": ("right", nearly_always_right),
    "The same, in clusters of two": ("right", wrong_by_the_page),
    "The same, not applying to 30% of cases": ("right", often_inapplicable),
    "Macro F1 of the same, 2 classes": ("f1", nearly_always_right),
    "Binary, mean 0.97, on 300 examples": ("right", partial(nearly_always_right, n=300)),
}


@cache
def result_of(example: int, score: float | None) -> Result:
    truth = example % 2
    metrics, labels = ({}, []) if score is None else ({"right": score}, [(str(truth), str(truth ^ (not score)))])
    return Result(benchmark="b", id=str(example), rollout=0, reward=1.0, metrics=metrics, labels=labels)


@cache
def plan_of(clusters: tuple[int, ...]) -> PlannedBenchmark:
    return PlannedBenchmark(
        name="b",
        args={},
        signature="",
        metrics={"right": Metric()},
        set_metrics={"f1": SetMetric(formula=MACRO_F1)},
        classes=("0", "1"),
        notes=(),
        examples=[
            PlannedExample(id=str(place), tags={}, cluster=str(cluster), digest="", prompt_digest="")
            for place, cluster in enumerate(clusters)
        ],
    )


def unequal_rollouts(name: str, before: int, after: int, trials: int) -> tuple[float, float, float]:
    """With no real change: how often no_drop fails, the change's lower end is above 0, and its upper end is below."""
    (metric, tries), generator = UNEQUAL_MODELS[name], seeded(name, before, after)

    def results(scores: Floats) -> list[Result]:
        return [result_of(n, None if math.isnan(x) else x) for n, row in enumerate(scores.T.tolist()) for x in row]

    def trial() -> tuple[bool, bool, bool]:
        scores, clusters = tries(generator, before + after)
        benchmark, rows = plan_of(tuple(clusters.tolist())), np.arange(len(clusters))
        evidence = Evidence(
            benchmark=benchmark, results=results(scores[before:]), baseline_results=results(scores[:before])
        )
        now, earlier = evidence.pair(metric)
        change = now.change(earlier, rows)
        assert change
        test = evidence.test_change(metric, rows, change.value, wants_more=True, gain=False)
        assert test
        return fails([test]), change.low > 0, change.high < 0

    alarms, lows, highs = np.mean([trial() for _ in range(trials)], axis=0).tolist()
    return alarms, lows, highs


def tests_of(name: str, trial: Trial, n: int, trials: int) -> list[DropTest]:
    generator = seeded(name, n)
    return [trial(generator, n) for _ in range(trials)]


def p_values(name: str, trial: Trial, n: int, trials: int) -> list[float]:
    return [test.p_value for test in tests_of(name, trial, n, trials)]


def failure_rate(*benchmarks: Sequence[float]) -> float:
    """How often a run has a significant drop in any of these, given their p-values."""
    return float(np.mean([min(holm(run)) <= ALPHA for run in zip(*benchmarks, strict=True)]))


def fails(tests: Sequence[DropTest]) -> bool:
    """Whether a run with these no_drop gates fails: by a significant drop, or by a large one on too few examples."""
    return min(holm([test.p_value for test in tests])) <= ALPHA or any(test.fails_anyway for test in tests)


def alarm_rate(*benchmarks: Sequence[DropTest]) -> float:
    return float(np.mean([fails(run) for run in zip(*benchmarks, strict=True)]))


def exact_alarm_rate(noise: float, n: int) -> float:
    """For an unchanged model with a binary score, summed over every count of flips."""
    return sum(
        math.comb(n, flips) * math.comb(flips, wrong) * (noise / 2) ** flips * (1 - noise) ** (n - flips)
        for flips in range(n + 1)
        for wrong in range(flips + 1)
        if fails([flips_test(wrong, flips - wrong, n - flips)])
    )


def power(noise: float, drop: float, n: int, trials: int) -> float:
    return alarm_rate(tests_of(f"power {noise} {drop}", binary_flips(noise, drop), n, trials))


def interval_table(scenarios: Iterable[Scenario], trials: int) -> Iterator[Sequence[str]]:
    yield ["Scores", *(f"n={n}: {part}" for n in SIZES for part in ("low", "high", "width"))]
    for scenario in scenarios:
        figures = [misses(scenario, n, trials) for n in SIZES]
        yield [scenario.name, *(f"{low:.1%} | {high:.1%} | {width:.2f}" for low, high, width in figures)]


def false_alarm_table(tests: dict[str, Trial], trials: int) -> Iterator[Sequence[str]]:
    yield ["Unchanged model", *(f"n={n}" for n in SIZES)]
    found = {name: [tests_of(name, test, n, trials) for n in SIZES] for name, test in tests.items()}
    for name, by_size in found.items():
        yield [name, *(f"{alarm_rate(runs):.1%}" for runs in by_size)]
    first_four = zip(*list(found.values())[:4], strict=True)
    yield ["The first four in one run", *(f"{alarm_rate(*runs):.1%}" for runs in first_four)]


def few_examples_table(trials: int) -> Iterator[Sequence[str]]:
    def even(generator: Generator, n: int) -> DropTest:
        return mean_test(generator.random(n) - generator.random(n), np.arange(n))

    yield ["Unchanged model", *(f"n={n}" for n in FEW_SIZES)]
    for noise in (0.05, 0.1, 0.2, 0.33, 0.5):
        yield [f"Binary, noise {noise:.0%}", *(f"{exact_alarm_rate(noise, n):.1%}" for n in FEW_SIZES)]
    name = "Scores spread evenly from 0 to 1"
    yield [name, *(f"{alarm_rate(tests_of(name, even, n, trials)):.1%}" for n in FEW_SIZES)]


def unequal_table(trials: int) -> Iterator[Sequence[str]]:
    parts = ("false alarms", "low", "high")
    yield [
        "Unchanged model",
        *(f"{before} then {after}: {part}" for before, after in UNEQUAL_ROLLOUTS for part in parts),
    ]
    for name in UNEQUAL_MODELS:
        yield [name, *(f"{rate:.1%}" for pair in UNEQUAL_ROLLOUTS for rate in unequal_rollouts(name, *pair, trials))]


def examples_table(trials: int) -> Iterator[Sequence[str]]:
    drops = (0.02, 0.05, 0.1, 0.2)
    yield ["Noise", *(f"{drop * 100:.0f} points" for drop in drops)]
    for noise in NOISES:
        enough = (next((n for n in POWER_SIZES if power(noise, d, n, trials) >= 0.8), math.inf) for d in drops)
        yield [f"{noise:.0%}", *(f"{n:,}" for n in enough)]


def print_table(title: str, rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for place, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if place == 0:
            print("|---" * len(row) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000, help="simulated runs for each figure")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="words of the titles to print; by default all")
    arguments = parser.parse_args()
    trials = arguments.trials
    scenarios, tests = wilson_scenarios(), unchanged_models()
    if folder := os.environ.get("CUTSCORE_REFERENCE_DATA"):
        large, small = ocr_scores(Path(folder))
        scenarios += ocr_scenarios(large, small)
        tests["Real OCR scores"] = unchanged_ocr(large, small)
    else:
        print("CUTSCORE_REFERENCE_DATA is not set, so the rows on real OCR scores are left out.")
    tables = {
        "Misses at each end of an interval": interval_table(scenarios + synthetic_scenarios(), trials),
        "False alarms of no_drop": false_alarm_table(tests, trials),
        "False alarms on few examples": few_examples_table(trials),
        "Unequal rollouts": unequal_table(trials),
        "Examples that catch a drop 80% of the time": examples_table(trials),
    }
    for title, rows in tables.items():
        if any(word in title for word in arguments.tables or [""]):
            print_table(title, rows)


if __name__ == "__main__":
    main()
