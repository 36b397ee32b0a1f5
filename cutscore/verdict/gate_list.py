"""The one list of a run's gates: those that the user gave, and those that a baseline brings."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cutscore.runs.records import Plan, PlannedBenchmark
from cutscore.runs.run import Run
from cutscore.verdict.gates import ALL, Gate, check_gate, parse_gate
from cutscore.verdict.metric_kinds import BROKEN, Kind, kind_of


def gate_list(plan: Plan, given: Sequence[Gate], baseline: Run | None) -> list[Gate]:
    """Each gate once, with the default ones last. Raises `InputError` for a given one that cannot apply."""
    gates = list({gate.text: gate for gate in given}.values())
    for gate in gates:
        if benchmark := plan.benchmarks.get(gate.benchmark):
            # A shard judges nothing, so the baseline may come with `merge`.
            has_baseline = plan.expects_baseline or bool(plan.shard)
            check_gate(gate, benchmark, has_baseline=has_baseline, rollouts=plan.rollouts, streams=plan.stream)
    if not plan.expects_baseline:
        return gates
    return gates + _default_gates(plan, [gate for gate in gates if not gate.slice], baseline)


def _default_gates(plan: Plan, given: Sequence[Gate], baseline: Run | None) -> list[Gate]:
    """The gates that guard all that the baseline measured, but for what the `given` ones guard."""
    compared = {(gate.benchmark, gate.metric) for gate in given if gate.paired}
    # `no_rise` says that lower is better.
    guarded = {(gate.benchmark, gate.metric) for gate in given if gate.paired and (gate.wants_more or not gate.bound)}
    earlier = baseline.plan.benchmarks if baseline else {}
    rewards = [_no_drop(name, "reward") for name in {**plan.benchmarks, **earlier} if (name, "reward") not in guarded]
    if not plan.baseline:  # the run that is to be the first baseline compares with nothing
        return rewards
    comparisons = [
        _no_drop(name, metric)
        for name, benchmark in plan.benchmarks.items()
        for metric in benchmark.versus
        if (name, metric) not in guarded
    ]
    limited = {gate.benchmark for gate in given if gate.metric == BROKEN}
    in_one, in_both, criteria, broken, rechecked = [], [], [], [], set()
    for gate in rewards:
        name, benchmark = gate.benchmark, plan.benchmarks.get(gate.benchmark)
        if not (benchmark and baseline and name in earlier):
            in_one.append(gate)
            continue
        in_both.append(gate)
        judged = _judged_criteria(benchmark, baseline)
        criteria += [_no_drop(name, metric) for metric in judged if (name, metric) not in compared]
        if plan.makes_rechecks and benchmark.is_ordinary_test and kind_of(benchmark, BROKEN) is Kind.BROKEN:
            if name not in limited:
                broken.append(parse_gate(f"{name}.{BROKEN} <= 0"))
            if _is_wholly_rechecked(benchmark):
                rechecked.add(name)
    return [
        *in_one,
        *_with_joint_gate("reward", in_both, rechecked),
        *broken,
        *comparisons,
        *_with_joint_gate("criteria", criteria, plan.benchmarks),
    ]


def _is_wholly_rechecked(benchmark: PlannedBenchmark) -> bool:
    """Whether rechecks would catch any example that dies, so that `no_drop` need not fail on one that flakes."""
    can_recheck = all(example.test and example.test.can_recheck for example in benchmark.examples)
    return can_recheck and benchmark.metrics["reward"].binary


def _judged_criteria(benchmark: PlannedBenchmark, baseline: Run) -> list[str]:
    """The criteria on which the baseline has a verdict for some example that the run has too."""
    earlier, ids = baseline.plan.benchmarks[benchmark.name], {example.id for example in benchmark.examples}
    if not earlier.criteria:
        return []
    judged = {metric for result in baseline.results_of(benchmark.name) if result.id in ids for metric in result.metrics}
    return [metric for metric in earlier.criteria if metric in judged and metric not in earlier.versus]


def _with_joint_gate(subject: str, gates: Sequence[Gate], excused: Collection[str]) -> list[Gate]:
    """The gates and, if there are several, one that sees a loss which is too small in each to be told from chance.

    Those of the `excused` benchmarks leave it the rule on too few examples.
    """
    if len(gates) < 2:
        return list(gates)
    members = [replace(gate, excuses_few=gate.benchmark in excused) for gate in gates]
    return [*members, replace(_no_drop(ALL, subject), members=members)]


def _no_drop(benchmark: str, metric: str) -> Gate:
    return parse_gate(f"{benchmark}.{metric}.no_drop")
