"""The figures of "Default gates" in docs/statistics.md: `python scripts/simulate_default_gates.py [RUNS]`.

Only the tests' outcomes are drawn. The gates, the rechecks and the verdict are the product's own.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutscore.core.types import Metric
from cutscore.plugin.controller.rechecks import Rechecks
from cutscore.runs.records import (
    BodyOutcome,
    ExampleOfTest,
    Plan,
    PlannedBenchmark,
    PlannedExample,
    Reply,
    Result,
    Transcript,
)
from cutscore.runs.run import Run
from cutscore.verdict.broken import guards_of
from cutscore.verdict.gathering import evidence_of
from cutscore.verdict.policy import policy_of
from cutscore.verdict.verdict import gate_results

SUITES = {
    "30 functions, 4 flaky": lambda draw: [1] * 26 + [0.5, 0.6, 0.7, 0.8],
    "130 mixed": lambda draw: draw.beta(4, 0.3, 130).tolist(),
}
CRITERIA = ("polite", "short", "true")


class InMemory(Run):
    digest, journal = "digest", None

    def __init__(self, plan, results):
        super().__init__(Path("run"), plan, None)
        self.results, self.faults = {result.key: result for result in results}, []

    def transcript(self, key):
        return Transcript(tags={}, target=None, prompt="")


class Journal(dict):
    def add(self, reply):
        self[reply.key, reply.call] = reply

    def call(self, key, name):
        return self.get((key, name))


def plan_of(sizes, rollouts, criteria=()):
    """A benchmark of ordinary tests for each size."""
    benchmarks = {}
    for number, size in enumerate(sizes):
        name = f"t{number}"
        examples = [
            PlannedExample(
                id=str(place),
                tags={},
                cluster=None,
                digest="",
                prompt_digest="",
                criteria=dict.fromkeys(criteria, "?"),
                test=ExampleOfTest(function=f"{name}::{place}", set_digest=""),
            )
            for place in range(size)
        ]
        benchmarks[name] = PlannedBenchmark(
            name=name,
            args={},
            signature="",
            metrics=dict.fromkeys(["reward", *criteria], Metric(binary=True)),
            set_metrics={},
            classes=(),
            notes=(),
            examples=examples,
            criteria=criteria,
            fingerprint="",
        )
    return Plan(model="m", benchmarks=benchmarks, rollouts=rollouts)


def run_of(plan, rates, draw, baseline=None):
    """The run and its policy. `rates` has, for each example, the chance of its reward and of each criterion."""
    if baseline:
        plan = replace(plan, expects_baseline=True, baseline=baseline.digest)
    policy = policy_of(plan, [], baseline, min_paired=0.8)
    rechecks, results = Rechecks(plan, policy, Journal(), lambda _: None), []
    for key in plan.cases():
        rate, *criteria = rates[key[:2]]
        passed = passes = draw.random() < rate
        replies = []
        while not passes and rechecks.watches(key) and rechecks.after_failed_try(key).rechecks:
            passes = draw.random() < rate
            replies.append(Reply(**key._asdict(), outcome=BodyOutcome(reward=float(passes))))
        metrics = {name: float(draw.random() < chance) for name, chance in zip(CRITERIA, criteria, strict=False)}
        results.append(
            Result(**key._asdict(), reward=float(passed), metrics=metrics, rechecks=rechecks.save(key, replies))
        )
    return InMemory(plan, results), policy


def failed_gates(run, policy):
    results, _ = gate_results(run.plan, policy, evidence_of(run, policy))
    return [each.gate for each in results if not each.passed]


def tries_an_example(run):
    return 1 + sum(len(result.rechecks) for result in run.results.values()) / len(run.results)


def simulate_suite(suite, baseline_tries, runs, *, as_one=True):
    """Each run draws a new baseline. With `as_one` the functions are a suite, and else a benchmark each."""
    draw, totals = np.random.default_rng(29), Counter()
    for _ in range(runs):
        chances = SUITES[suite](draw)
        sizes = [len(chances)] if as_one else [1] * len(chances)
        plan = plan_of(sizes, 1)
        rates = {key[:2]: [chance] for key, chance in zip(plan.cases(), chances, strict=True)}
        baseline, _ = run_of(plan_of(sizes, baseline_tries), rates, draw)
        run, policy = run_of(plan, rates, draw, baseline)
        failed = failed_gates(run, policy)
        totals.update(broken=any(".broken" in gate for gate in failed), any=bool(failed), tries=tries_an_example(run))

        failing = baseline.failing_examples()
        guarded = [(name, id_) for name in plan.benchmarks for id_ in guards_of(plan, name, baseline, failing)]
        victim = guarded[draw.integers(len(guarded))]
        totals["caught"] += f"{victim[0]}.broken <= 0" in failed_gates(
            *run_of(plan, rates | {victim: [0]}, draw, baseline)
        )
        totals["collapse"] += tries_an_example(run_of(plan, {key: [0] for key in rates}, draw, baseline)[0])
    return {figure: total / runs for figure, total in totals.items()}


def simulate_criteria(examples, beta, runs):
    """The share of unchanged runs of ten tests with three criteria that fail a default gate, and one on `broken`."""
    draw, totals = np.random.default_rng(27), Counter()
    plan = plan_of([examples] * 10, 1, CRITERIA)
    for _ in range(runs):
        rates = {key[:2]: draw.beta(*beta, 4).tolist() for key in plan.cases()}
        failed = failed_gates(*run_of(plan, rates, draw, run_of(plan, rates, draw)[0]))
        totals.update(any=bool(failed), broken=any(".broken" in gate for gate in failed))
    return {figure: total / runs for figure, total in totals.items()}


def main(runs):
    print("| Suite | Tries in the baseline | On `broken` | On any gate | Caught | Tries, unchanged | In a collapse |")
    for suite, as_one in [*((suite, True) for suite in SUITES), ("30 functions, 4 flaky", False)]:
        for tries in (1, 3):
            f = simulate_suite(suite, tries, runs, as_one=as_one)
            print(
                f"| {suite}{'' if as_one else ', a benchmark each'} | {tries} | {f['broken']:.1%} | {f['any']:.1%} "
                f"| {f['caught']:.0%} | {f['tries']:.2f} | {f['collapse']:.2f} |",
                flush=True,
            )
    print("| Examples a test | Their rates | False alarms | Of those, on `broken` |")
    for examples, beta in [(5, (4, 0.3)), (20, (4, 0.3)), (20, (8, 2))]:
        f = simulate_criteria(examples, beta, runs)
        print(f"| {examples} | Beta{beta} | {f['any']:.1%} | {f['broken']:.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
