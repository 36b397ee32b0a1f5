"""Measures --eval-stop-early on random orders of fixed runs, and prints the figures for docs/statistics.md.

The rows on real data need CUTSCORE_REFERENCE_DATA to name a folder that holds gsm8k/solutions.jsonl and the files that
scripts/simulate_statistics.py lists.
"""

import argparse
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from cutscore.core.types import Metric
from cutscore.runs.lines import LineFile
from cutscore.runs.records import Plan, Result
from cutscore.runs.run import Run
from cutscore.stats.resampling import Floats, Integers
from cutscore.stats.stopping import ABOVE, BELOW, OPEN
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.gating import decide
from cutscore.verdict.metric_kinds import Passing
from cutscore.verdict.policy import Policy
from cutscore.verdict.stopping import Stopper
from cutscore.verdict.summary import GateResult
from scripts.simulate_statistics import ocr_scores, pages, plan_of, print_table, seeded

RISK = 0.01
SIZE = 500
PARTS = 4


@dataclass(frozen=True)
class WholeRun:
    """One benchmark, `b`, whose examples are dealt to the slices `part=0` to `part=3`."""

    run: Run
    baseline: Run | None = None

    def policy(self, gates: Sequence[str]) -> Policy:
        return Policy(gates=list(map(parse_gate, gates)), baseline=self.baseline)

    def judged(self, gates: Sequence[str]) -> Sequence[GateResult]:
        policy = self.policy(gates)
        evidence = Evidence(
            benchmark=self.run.plan.benchmarks["b"],
            results=list(self.run.results_of("b")),
            baseline_results=list(self.baseline.results_of("b")) if self.baseline else None,
            passing=[gate.metric for gate in policy.gates if Passing.named(gate.metric)],
        )
        return decide(policy.gates, {"b": evidence}, policy.unpairable)

    def stopper(self, gates: Sequence[str], risk: float) -> Stopper:
        return Stopper(self.run.plan, self.policy(gates), risk, seed=0)

    def examples(self) -> list[list[Result]]:
        results, rollouts = list(self.run.results_of("b")), self.run.plan.rollouts
        return [results[start : start + rollouts] for start in range(0, len(results), rollouts)]

    def orders(self, generator: Generator, trials: int) -> Integers:
        return generator.permuted(np.tile(np.arange(len(self.examples())), (trials, 1)), axis=1)


@dataclass(frozen=True)
class Edge:
    name: str
    whole: WholeRun
    subjects: Sequence[str] = ("b.reward",)

    def gates(self, *, passing: bool) -> list[str]:
        """The hardest to get right: all pass by nothing, or one fails by nothing and the others pass with ease."""
        values = [gate.value or 0 for gate in self.whole.judged([f"{subject} >= 0" for subject in self.subjects])]
        slack = 0 if passing else 0.3
        gates = [f"{subject} >= {value - slack!r}" for subject, value in zip(self.subjects, values, strict=True)]
        return gates if passing else [f"{self.subjects[0]} > {values[0]!r}", *gates[1:]]


def run_of(rewards: Any, clusters: Integers | None = None) -> Run:
    """From a row of rollouts, or one reward, for each example. NaN is a failed request."""
    rows: Floats = np.array(rewards, dtype=np.float64).reshape(len(rewards), -1)
    benchmark = plan_of(tuple(range(len(rows)) if clusters is None else clusters.tolist()))
    examples = [replace(each, tags={"part": str(place % PARTS)}) for place, each in enumerate(benchmark.examples)]
    benchmark = replace(benchmark, metrics={"reward": Metric()}, set_metrics={}, examples=examples)
    plan = Plan(model="m", sampling={}, rollouts=rows.shape[1], benchmarks={"b": benchmark})
    run = Run(Path(os.devnull), plan, LineFile(Path(os.devnull)))
    for key, reward in zip(plan.cases(), rows.ravel().tolist(), strict=True):
        outcome: Any = {"error": "down", "error_kind": "request"} if np.isnan(reward) else {"reward": reward}
        run.results[key] = Result(**key._asdict(), **outcome)
    return run


def synthetic_edges() -> Iterator[Edge]:
    def binary(mean: float, size: int = SIZE) -> Floats:
        return (np.arange(size) // PARTS < mean * size / PARTS).astype(np.float64)

    generator = seeded("stopping")
    for mean in (0.5, 0.96):
        yield Edge(f"Binary, mean {mean}", WholeRun(run_of(binary(mean))))
    yield Edge("Binary, mean 0.8, on 40 examples", WholeRun(run_of(binary(0.8, 40))))
    yield Edge("Binary in clusters", WholeRun(run_of(*pages(generator, SIZE))))
    yield Edge("A slice of a quarter", WholeRun(run_of(binary(0.8))), ["b[part=1].reward"])
    tries = WholeRun(run_of(generator.random((SIZE, 4)) < generator.beta(1.4, 0.6, (SIZE, 1))))
    yield Edge("4 rollouts each", tries)
    yield Edge("`pass^2` of the same", tries, ["b.pass^2"])
    yield Edge("5% of requests fail", WholeRun(run_of(np.where(generator.random(SIZE) < 0.05, np.nan, binary(0.8)))))
    flipped = np.abs(binary(0.8) - (generator.random(SIZE) < 0.1))
    yield Edge("`.delta`, 10% of examples flip", WholeRun(run_of(flipped), run_of(binary(0.8))), ["b.reward.delta"])
    slices = [f"b[part={part}].reward" for part in range(PARTS)]
    yield Edge("Five gates: the whole and four slices", WholeRun(run_of(binary(0.8))), ["b.reward", *slices])


def gsm8k_runs(folder: Path) -> tuple[Run, Run]:
    """A large and a small model's published solutions."""
    rows = list(map(json.loads, (folder / "gsm8k/solutions.jsonl").read_bytes().splitlines()))
    large, small = ([row[model]["is_correct"] for row in rows] for model in ("175b_verification", "6b_finetuning"))
    return run_of(large), run_of(small)


def real_edges(folder: Path) -> Iterator[Edge]:
    large, small = map(run_of, ocr_scores(folder))
    yield Edge("GSM8K, 1,319 examples", WholeRun(gsm8k_runs(folder)[0]))
    yield Edge("Real OCR scores, 112 pages", WholeRun(small))
    yield Edge("`.delta` of real OCR scores", WholeRun(small, large), ["b.reward.delta"])


def stops(whole: WholeRun, gates: Sequence[str], orders: Integers, risk: float = RISK) -> tuple[Integers, Any]:
    """For each order: how many examples a `Stopper` takes, and whether the verdict differs from the whole run's.

    It feeds the stopper's own tests every order at once, which takes seconds where one by one takes hours.
    """
    examples, (trials, size) = whole.examples(), orders.shape
    sides = []
    for watch in whole.stopper(gates, risk).watches["b"]:
        units = np.array([watch.unit(each) if each[0].id in watch.ids else np.nan for each in examples])[orders]
        counts = ~np.isnan(units)
        history = [np.full(trials, OPEN, dtype=np.int8)]
        for column in units[counts].reshape(trials, -1).T:
            watch.test.add(column)
            history.append(watch.test.side.astype(np.int8))
        sides.append(np.take_along_axis(np.column_stack(history), counts.cumsum(axis=1), axis=1))
    fails, passes = np.any(np.equal(sides, BELOW), axis=0), np.all(np.equal(sides, ABOVE), axis=0)
    ends = fails | passes
    ends[:, -1] = True
    used = ends.argmax(axis=1) + 1
    truth = all(gate.passed for gate in whole.judged(gates))
    return used, (used < size) & (passes[np.arange(trials), used - 1] != truth)


def wrong_verdicts(edge: Edge, trials: int, risk: float = RISK) -> tuple[float, float]:
    """How often a run that passes is failed, and how often one that fails is passed."""
    orders = edge.whole.orders(seeded(edge.name), trials)
    failed, passed = (stops(edge.whole, edge.gates(passing=side), orders, risk)[1].mean() for side in (True, False))
    return float(failed), float(passed)


def edge_table(edges: Iterable[Edge], trials: int) -> Iterator[Sequence[str]]:
    yield ["Run", "Wrongly failed", "Wrongly passed"]
    for edge in edges:
        yield [edge.name, *(f"{rate:.2%}" for rate in wrong_verdicts(edge, trials))]


def savings_table(folder: Path, trials: int) -> Iterator[Sequence[str]]:
    large, small = gsm8k_runs(folder)
    rows = [(WholeRun(large), f"reward >= {bound:.2f}", "") for bound in (0.4, 0.45, 0.5, 0.55, 0.6, 0.7)]
    rows += [(WholeRun(large, large), "reward.delta >= -0.05", ", no answer changes")]
    rows += [(WholeRun(small, large), "reward.delta >= -0.05", ", a drop of 0.35")]
    yield ["Gate", "Examples used, mean", "95th percentile", "Saved", "Verdict differs"]
    for whole, gate, remark in rows:
        orders = whole.orders(seeded(gate), trials)
        used, wrong = stops(whole, [f"b.{gate}"], orders)
        figures = f"{used.mean():,.0f}", f"{np.quantile(used, 0.95):,.0f}", f"{1 - used.mean() / orders.shape[1]:.0%}"
        yield [f"`{gate}`{remark}", *figures, f"{wrong.mean():.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="random orders for each figure")
    trials, edges = parser.parse_args().trials, list(synthetic_edges())
    if folder := os.environ.get("CUTSCORE_REFERENCE_DATA"):
        print_table("Examples used on GSM8K", savings_table(Path(folder), trials))
        edges += real_edges(Path(folder))
    else:
        print("CUTSCORE_REFERENCE_DATA is not set, so the rows on real data are left out.")
    print_table("Wrong verdicts at the edge", edge_table(edges, trials))


if __name__ == "__main__":
    main()
