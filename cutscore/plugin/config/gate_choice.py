"""Which gates a run answers to. A flag's gate must apply; the ini's is left out if the user left its benchmark out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from cutscore import catalog
from cutscore.core.errors import InputError
from cutscore.plugin.config.misspellings import check_unselected
from cutscore.plugin.config.settings import Settings
from cutscore.runs.baselines import check_revision
from cutscore.runs.labels import Label
from cutscore.runs.records import Plan
from cutscore.runs.run import Run
from cutscore.verdict.gates import Gate, parse_gate
from cutscore.verdict.metric_kinds import Kind, kind_of
from cutscore.verdict.policy import Policy, checked_gates


class Rules:
    """Reads what needs no plan at once, so that its faults are found before any data is loaded."""

    def __init__(self, settings: Settings, root: Path, inherited: Sequence[str] = ()) -> None:
        """`inherited` gates come from a run folder, and were checked when it was written."""
        self._settings, self._root, self._inherited = settings, root, inherited
        self._gates = [parse_gate(text) for text in (*settings.ini_gate, *settings.gate, *inherited)]
        self._flags = {parse_gate(text).text for text in settings.gate}
        if settings.baseline and settings.out and settings.baseline.resolve() == settings.out.resolve():
            raise InputError(f"{settings.out} cannot be both the baseline and this run's folder")

    def policy(
        self,
        plan: Plan,
        baseline: Run | None,
        leaves_out: Callable[[str], bool],
        collected: Collection[str] = (),
        *,
        hides_benchmarks: bool = False,
        labels: Sequence[Label] = (),
    ) -> Policy:
        """`leaves_out` says whether the user chose not to run a benchmark that the plan lacks."""
        set_aside = {gate.text: reason for gate in self._gates if (reason := self._why_set_aside(gate, plan))}
        gates = [self._resolved(g, plan, collected, hides_benchmarks) for g in self._gates if g.text not in set_aside]
        if baseline:
            check_revision(baseline, plan)
        gates = checked_gates(plan, gates, baseline, self._settings.max_errors, self._settings.min_paired)
        absent = {gate.benchmark for gate in gates} - set(plan.benchmarks)
        left_out = set() if hides_benchmarks else set(filter(leaves_out, absent))
        not_applied = {gate.text: "its benchmark was not selected" for gate in gates if gate.benchmark in left_out}
        not_applied |= {} if labels else self._unlabelled(gates, plan)
        return Policy(
            gates=[gate for gate in gates if gate.text not in not_applied],
            not_applied=not_applied | set_aside,
            labels=labels,
            baseline=baseline,
            max_errors=self._settings.max_errors,
            price=self._settings.price,
        )

    def recorded(self, plan: Plan, policy: Policy) -> Plan:
        """The plan with the gates that `report` and `merge` must find in it."""
        flags = dict.fromkeys([*(plan.flag_gates or ()), *(g.text for g in self._gates if g.text in self._flags)])
        return replace(plan, gates=[gate.text for gate in policy.gates], flag_gates=list(flags))

    def _unlabelled(self, gates: Sequence[Gate], plan: Plan) -> dict[str, str]:
        reason = "it needs people's labels, which only `cutscore report --eval-labels` takes"
        planned = [gate for gate in gates if gate.benchmark in plan.benchmarks]
        texts = [g.text for g in planned if kind_of(plan.benchmarks[g.benchmark], g.metric) is Kind.LABELLED]
        if flags := self._flags.intersection(texts):
            raise InputError(f"gate {min(flags)!r}: {reason}")
        return dict.fromkeys(texts, reason)

    def _why_set_aside(self, gate: Gate, plan: Plan) -> str | None:
        if gate.text in self._flags:
            return None
        if plan.only:
            return "--eval-only judges nothing"
        if self._settings.refreshes and compares_runs(gate, plan):
            return "a run that refreshes a baseline has none"
        return None

    def _resolved(self, gate: Gate, plan: Plan, collected: Collection[str], hides_benchmarks: bool) -> Gate:
        name = gate.benchmark
        if name not in plan.benchmarks and name not in collected:
            name = catalog.registered_name(name) or name
        if name not in plan.benchmarks and gate.text not in self._inherited:
            may_be_left_out = gate.text not in self._flags or hides_benchmarks
            what = f"gate {gate.text!r}"
            check_unselected(what, name, plan.benchmarks, collected, root=self._root, may_be_left_out=may_be_left_out)
        return replace(gate, benchmark=name)


def compares_runs(gate: Gate, plan: Plan) -> bool:
    """For a gate as it was written, whose benchmark may be absent or go by another spelling."""
    benchmark = plan.benchmarks.get(gate.benchmark) or plan.benchmarks.get(
        catalog.registered_name(gate.benchmark) or ""
    )
    return gate.compares_runs(benchmark) if benchmark else gate.paired
