"""What a run is held to, checked against its plan before any request is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cutscore.core.errors import InputError
from cutscore.runs.labels import Label
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Plan
from cutscore.runs.run import Run
from cutscore.runs.spending import Prices
from cutscore.verdict.baseline_checks import Mismatch, incomparable, too_few_for_gate, too_few_pairs
from cutscore.verdict.gate_list import gate_list
from cutscore.verdict.gates import Gate
from cutscore.verdict.metric_kinds import Kind, kind_of

_NO_BASELINE = Mismatch("there is no baseline yet", "")


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The gates, baseline and allowances by which `verdict_of` judges a run."""

    gates: Sequence[Gate] = ()
    not_applied: Mapping[str, str] = field(default_factory=dict)
    """Why each gate that is left out is left out."""
    warnings: Sequence[str] = ()
    baseline: Run | None = None
    """It has every benchmark of the run. One that it lacked, or whose scores do not compare, has no examples."""
    labels: Sequence[Label] = ()
    max_errors: int = 0
    price: Prices = field(default_factory=dict)
    unpairable: Mapping[str, Mismatch] = field(default_factory=dict)
    """The gates that fail because the baseline cannot serve them. A new baseline mends them."""
    accept_options: Sequence[str] = ()
    """What `cutscore accept` would need, besides the run's folder, to replace the baseline."""


def policy_of(
    plan: Plan,
    given: Sequence[Gate],
    baseline: Run | None,
    *,
    max_errors: int = 0,
    min_paired: float = 0,
    labels: Sequence[Label] = (),
    moved_by_user: Mapping[str, str] = {},
) -> Policy:
    """What the given gates come to, for this plan and baseline. A run, `report` and `merge` all get theirs here.

    `moved_by_user` is that of `Rescored`. Raises `InputError` for a gate that cannot apply.
    """
    gates = gate_list(plan, given, baseline)
    not_applied = {gate.text: why for gate in gates if (why := _why_not_applied(gate, plan, baseline, bool(labels)))}
    gates = [gate for gate in gates if gate.text not in not_applied]
    policy = Policy(gates=gates, not_applied=not_applied, labels=labels, max_errors=max_errors)
    comparing = [gate for gate in gates if compares_runs(gate, plan)]
    if not baseline:
        if plan.baseline:  # it was lost, so its gates cannot be decided
            return policy
        return replace(policy, unpairable={gate.text: _NO_BASELINE for gate in comparing})

    unfit = {}
    for name in plan.benchmarks:
        if mismatch := incomparable(plan, name, baseline, max_errors, moved_by_user.get(name)):
            unfit[name] = mismatch
    if unfit:  # no figure may rest on scores that do not compare
        emptied = {name: replace(plan.benchmarks[name], examples=()) for name in unfit}
        baseline = baseline.with_plan(replace(baseline.plan, benchmarks={**baseline.plan.benchmarks, **emptied}))
    accounted_for = {*plan.benchmarks, *plan.left_out, *(gate.benchmark for gate in given)}
    gone = [name for name in baseline.plan.benchmarks if name not in accounted_for]
    unpairable = {}
    for gate in comparing:
        if gate.benchmark in gone:
            advice = "If its test still exists, run it too, or add --eval-partial"
            unpairable[gate.text] = Mismatch(f"it has {gate.benchmark}, and this run has not. {advice}", "")
        elif benchmark := plan.benchmarks.get(gate.benchmark):
            least = 0 if benchmark.why_part else min_paired  # a part says nothing of the share that pairs
            if mismatch := (
                unfit.get(gate.benchmark)
                or too_few_pairs(plan, gate.benchmark, baseline, least)
                or too_few_for_gate(gate, plan, baseline, least)
            ):
                unpairable[gate.text] = mismatch
    return replace(policy, baseline=baseline, unpairable=unpairable, accept_options=[f"--drop={name}" for name in gone])


def gates_on_broken(plan: Plan, policy: Policy) -> list[Gate]:
    """The gates under which an ordinary test that fell is tried again."""
    tests = {name: each for name, each in plan.benchmarks.items() if each.is_ordinary_test}
    gates = (gate for gate in policy.gates if gate.benchmark in tests and gate.text not in policy.unpairable)
    return [gate for gate in gates if policy.baseline and kind_of(tests[gate.benchmark], gate.metric) is Kind.BROKEN]


def compares_runs(gate: Gate, plan: Plan) -> bool:
    """Whether the gate needs a baseline."""
    benchmark = plan.benchmarks.get(gate.benchmark)
    return gate.compares_runs(benchmark) if benchmark else gate.paired


def _why_not_applied(gate: Gate, plan: Plan, baseline: Run | None, has_labels: bool) -> str | None:
    if gate.benchmark in plan.left_out:
        return "its benchmark was not selected"
    benchmark = plan.benchmarks.get(gate.benchmark)
    if benchmark and benchmark.why_part and plan.partial:
        if not gate.compares_runs(benchmark):
            return "a threshold needs all of its tests"
        if baseline and gate.benchmark in baseline.plan.benchmarks:
            paired = paired_ids(plan, baseline.plan, gate.benchmark)
            if not any(gate.covers(example) and example.id in paired for example in benchmark.examples):
                return "none of the examples that ran pairs with the baseline"
    if has_labels or not benchmark or kind_of(benchmark, gate.metric) is not Kind.LABELLED:
        return None
    cause = "it needs people's labels, which only `cutscore report --eval-labels` takes"
    if gate.text in plan.flag_gates:
        raise InputError(f"gate {gate.text!r}: {cause}")
    return cause
