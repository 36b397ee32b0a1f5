"""The one list of a run's gates: those that the user gave, and those that a baseline brings."""

from collections.abc import Iterator, Sequence

from cutscore.runs.records import Plan
from cutscore.verdict.gates import Gate, check_gate, parse_gate


def gate_list(plan: Plan, given: Sequence[Gate], baseline: Plan | None) -> list[Gate]:
    """Each gate once, with the default ones last. Raises `InputError` for a given one that cannot apply."""
    gates = list({gate.text: gate for gate in given}.values())
    for gate in gates:
        if benchmark := plan.benchmarks.get(gate.benchmark):
            # A shard judges nothing, so the baseline may come with `merge`.
            has_baseline = plan.expects_baseline or bool(plan.shard)
            check_gate(gate, benchmark, has_baseline=has_baseline, rollouts=plan.rollouts, streams=plan.stream)
    if not plan.expects_baseline:
        return gates
    guarded = {(gate.benchmark, gate.metric) for gate in gates if _guards_metric(gate)}
    unguarded = [subject for subject in _guarded_by_default(plan, baseline) if subject not in guarded]
    return gates + [parse_gate(f"{name}.{metric}.no_drop") for name, metric in unguarded]


def _guarded_by_default(plan: Plan, baseline: Plan | None) -> Iterator[tuple[str, str]]:
    """The benchmark and metric of each `no_drop` that a baseline brings."""
    for name in {**plan.benchmarks, **(baseline.benchmarks if baseline else {})}:
        yield name, "reward"
    if plan.baseline:  # the run that is to be the first baseline compares with nothing
        for name, benchmark in plan.benchmarks.items():
            yield from ((name, metric) for metric in benchmark.versus)


def _guards_metric(gate: Gate) -> bool:
    """Whether it fails when its metric worsens over the whole benchmark. `no_rise` says that lower is better."""
    return gate.paired and (gate.wants_more or not gate.bound) and not gate.slice
