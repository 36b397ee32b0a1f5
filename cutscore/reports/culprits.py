"""The examples that did most to fail a gate."""

from collections import defaultdict
from heapq import nlargest
from statistics import fmean
from typing import NamedTuple

from cutscore.core.criteria import EVEN
from cutscore.core.escaping import one_line
from cutscore.core.grading import TOLERANCE
from cutscore.reports.wording import number
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Result
from cutscore.runs.run import Run
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.metric_kinds import CORRECTED, Kind, case_value, kind_of
from cutscore.verdict.summary import GateResult, Summary

_MOST_CULPRITS = 3


class Culprit(NamedTuple):
    """An example that helped to fail a gate."""

    harm: float
    result: Result
    label: str


def named_by_gates(summary: Summary, name: str) -> set[str]:
    """The ids of the benchmark's examples that a gate on `broken` names."""
    gates = [gate for gate in summary.gates if gate.examples and parse_gate(gate.gate).benchmark == name]
    return {id_ for gate in gates for id_ in gate.examples}


def culprits(gate: GateResult, summary: Summary, run: Run, baseline: Run | None) -> list[Culprit]:
    """The few examples whose means did most to fail the gate. For the reward, none if a gate on `broken` names any."""
    if gate.passed or gate.value is None or gate.examples:
        return []
    parsed = parse_gate(gate.gate)
    benchmark = run.plan.benchmarks.get(parsed.benchmark)
    if not benchmark or (parsed.metric == "reward" and named_by_gates(summary, benchmark.name)):
        return []
    metric, sign = parsed.metric, 1 if parsed.wants_more else -1
    if (kind := kind_of(benchmark, metric)) in (Kind.SET, Kind.PASSING):
        metric, sign = "reward", 1
    elif kind is Kind.LABELLED:
        metric = metric.removesuffix(CORRECTED)
    covered = {example.id for example in benchmark.examples if parsed.covers(example)}
    if parsed.paired and baseline:
        covered &= paired_ids(run.plan, baseline.plan, benchmark.name, metric)
    declared = benchmark.metrics.get(metric)
    best = declared.range[sign > 0] if declared else 0.0

    def values_in(source: Run) -> dict[str, list[tuple[float, Result]]]:
        by_example = defaultdict(list)
        for result in source.results_of(benchmark.name):
            if result.id in covered and (value := case_value(benchmark, result, metric)) is not None:
                by_example[result.id].append((value, result))
        return by_example

    ours = values_in(run)
    if not parsed.paired:
        before = dict.fromkeys(ours, best)
    elif metric in benchmark.versus:  # whatever the baseline scored against its own baseline
        before = dict.fromkeys(ours, EVEN)
    else:
        theirs = values_in(baseline) if baseline else {}
        before = {id_: fmean(value for value, _ in rollouts) for id_, rollouts in theirs.items()}
    found = []
    for id_, rollouts in ours.items():
        now = fmean(value for value, _ in rollouts)
        if (harm := sign * (before.get(id_, now) - now)) > TOLERANCE:
            _, worst = min(rollouts, key=lambda rollout: sign * rollout[0])
            figures = f"{number(before[id_])} to {number(now)}" if parsed.paired else number(now)
            found.append(Culprit(harm, worst, f"{one_line(id_, 60)} ({figures})"))
    return nlargest(_MOST_CULPRITS, found, key=lambda culprit: culprit.harm)
