"""Measures the interval of a judge's corrected rate on simulated runs, and prints the figures for docs/statistics.md.

The rows on GPT-4 need CUTSCORE_REFERENCE_DATA to name a folder that holds nq/judged.jsonl, in which each line has
"yes" or "no" under `people` and under `judge`.
"""

import argparse
import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cutscore.stats.correction import corrected_interval
from cutscore.stats.intervals import mean_interval

LABELS = (30, 100, 300)


@dataclass(frozen=True)
class Scenario:
    name: str
    truth: float
    """The share of responses that people accept."""
    passes_good: float
    passes_bad: float
    """How often the judge passes those that people accept, and those that they reject."""
    examples: int = 300
    rollouts: int = 1
    cluster_size: int = 1


class Findings(NamedTuple):
    low: float
    high: float
    """How often the lower end is above the truth, and the upper end below it."""
    width: float
    width_alone: float
    """Of the interval on the labels without the judge."""


SYNTHETIC = (
    Scenario("Lenient: passes half of the bad", 0.7, 0.98, 0.5),
    Scenario("Harsh: fails a third of the good", 0.7, 0.67, 0.02),
    Scenario("Useless: a coin", 0.7, 0.5, 0.5),
    Scenario("Useless: always yes", 0.7, 1.0, 1.0),
    Scenario("Never harsh, on 3,000 examples", 0.7, 1.0, 0.3, examples=3000),
    Scenario("Lenient, where people accept 95%", 0.95, 0.98, 0.5),
    Scenario("Lenient, 4 rollouts each", 0.7, 0.98, 0.5, rollouts=4),
    Scenario("Lenient, in clusters of 5", 0.7, 0.98, 0.5, cluster_size=5),
)


def published(folder: Path) -> Scenario:
    """Drawing from it is drawing the file's rows with replacement."""
    rows = [json.loads(line) for line in (folder / "nq/judged.jsonl").read_text(encoding="utf-8").splitlines()]
    people, judge = (np.array([row[name] == "yes" for row in rows]) for name in ("people", "judge"))
    return Scenario("GPT-4 on Natural Questions", people.mean(), judge[people].mean(), judge[~people].mean(), len(rows))


def simulate(scenario: Scenario, labelled: int, trials: int) -> Findings:
    generator = np.random.default_rng([zlib.crc32(scenario.name.encode()), labelled])
    clusters, truth = np.arange(scenario.examples) // scenario.cluster_size, scenario.truth
    outcomes = []
    for _ in range(trials):
        # The responses to one example, or within one cluster, correlate by a half.
        chances = generator.beta(truth, 1 - truth, clusters[-1] + 1)[clusters]
        people = generator.random((scenario.rollouts, scenario.examples)) < chances
        judge = generator.random(people.shape) < np.where(people, scenario.passes_good, scenario.passes_bad)
        drawn = generator.permutation(scenario.examples) < labelled
        found = corrected_interval(judge.mean(axis=0), judge[0], np.where(drawn, people[0], np.nan), clusters)
        alone = mean_interval(people[0, drawn], clusters[drawn], (0.0, 1.0))
        outcomes.append([found.low > truth, found.high < truth, found.high - found.low, alone.high - alone.low])
    return Findings(*np.mean(outcomes, axis=0).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20_000, help="simulated runs for each row")
    trials, scenarios = parser.parse_args().trials, list(SYNTHETIC)
    if folder := os.environ.get("CUTSCORE_REFERENCE_DATA"):
        scenarios.insert(0, published(Path(folder)))
    else:
        print("CUTSCORE_REFERENCE_DATA is not set, so the rows on GPT-4 are left out.")
    print("| Judge | Labels | Misses | Low | High | Width | Labels alone |\n" + "|---" * 7 + "|")
    for scenario in scenarios:
        for labelled in LABELS:
            low, high, width, alone = simulate(scenario, labelled, trials)
            figures = f"{low + high:.1%} | {low:.1%} | {high:.1%} | {width:.3f} | {alone:.3f}"
            print(f"| {scenario.name} | {labelled} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
