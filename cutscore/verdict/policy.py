"""What a run is held to, checked against its plan before any request is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cutscore.runs.labels import Label
from cutscore.runs.records import Plan
from cutscore.runs.run import Run
from cutscore.runs.spending import Price
from cutscore.verdict.baseline_checks import Mismatch, incomparable, too_few_for_gate, too_few_pairs
from cutscore.verdict.gates import Gate, check_gate, parse_gate


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The gates, baseline and allowances by which `verdict_of` judges a run."""

    gates: Sequence[Gate] = ()
    not_applied: Mapping[str, str] = field(default_factory=dict)
    """Why each gate that is left out is left out."""
    warnings: Sequence[str] = ()
    baseline: Run | None = None
    labels: Sequence[Label] = ()
    max_errors: int = 0
    price: Price | None = None
    """Per million prompt, completion and cached tokens."""
    unpairable: Mapping[str, str] = field(default_factory=dict)
    """The gates that fail because the baseline cannot serve them, each with the cause. A new baseline mends them."""
    accept_options: Sequence[str] = ()
    """What `cutscore accept` would need, besides the run's folder, to replace the baseline."""


def checked_gates(
    plan: Plan, gates: Sequence[Gate], baseline: Run | None, *, expects_baseline: bool = False
) -> list[Gate]:
    """The gates, each once, with the `no_drop` that a baseline brings. Raises `InputError` for one that cannot apply.

    With `expects_baseline` the run has a baseline even if it is not at hand, and the gates that need it then fail.
    """
    chosen = list({gate.text: gate for gate in gates}.values())
    for gate in chosen:
        if benchmark := plan.benchmarks.get(gate.benchmark):
            # A shard judges nothing, so the baseline may come with `merge`.
            has_baseline = bool(baseline or plan.shard or expects_baseline)
            check_gate(gate, benchmark, has_baseline=has_baseline, rollouts=plan.rollouts, streams=plan.stream)
    if baseline or expects_baseline:
        names = {**plan.benchmarks, **(baseline.plan.benchmarks if baseline else {})}
        wanted = [(name, "reward") for name in names]
        if baseline or plan.versus_baseline:  # the run that is to be the first baseline compares with nothing
            wanted += [(name, metric) for name, benchmark in plan.benchmarks.items() for metric in benchmark.versus]
        guarded = {(gate.benchmark, gate.metric) for gate in chosen if _guards_metric(gate)}
        chosen += [parse_gate(f"{name}.{metric}.no_drop") for name, metric in wanted if (name, metric) not in guarded]
    return chosen


def unpairable_gates(
    plan: Plan, gates: Sequence[Gate], baseline: Run, *, max_errors: int, min_paired: float
) -> dict[str, Mismatch]:
    """The gates that the baseline cannot serve. In memory it forgets those of its scores that do not compare."""
    found = {}
    for name, benchmark in plan.benchmarks.items():
        if mismatch := incomparable(plan, name, baseline, max_errors):
            emptied = replace(benchmark, examples=())
            baseline.plan = replace(baseline.plan, benchmarks={**baseline.plan.benchmarks, name: emptied})
        mismatch = mismatch or too_few_pairs(plan, name, baseline, min_paired)
        for gate in (gate for gate in gates if gate.benchmark == name and gate.compares_runs(benchmark)):
            if own := mismatch or too_few_for_gate(gate, plan, baseline, min_paired):
                found[gate.text] = own
    return found


def _guards_metric(gate: Gate) -> bool:
    """Whether it fails when its metric worsens over the whole benchmark. `no_rise` says that lower is better."""
    return gate.paired and (gate.wants_more or not gate.bound) and not gate.slice
