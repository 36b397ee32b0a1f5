"""Which gates a run answers to. A flag's gate must apply; the ini's rests if its benchmark is not selected."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from cutscore import catalog
from cutscore.core.errors import InputError
from cutscore.judging.gates import Gate, parse_gate
from cutscore.judging.policy import Policy, checked_gates
from cutscore.plugin.settings import Settings
from cutscore.plugin.unselected import check_unselected
from cutscore.runs.records import Plan
from cutscore.runs.run import Run


class Rules:
    """Reads what needs no plan at once, so that its faults are found before any data is loaded."""

    def __init__(self, settings: Settings, root: Path, inherited: Sequence[str] = ()) -> None:
        self._settings, self._root = settings, root
        self._gates = [
            *((parse_gate(text), True) for text in settings.ini_gate),
            *((parse_gate(text), False) for text in (*settings.gate, *inherited)),
        ]
        self._baseline = Run.open(settings.baseline) if settings.baseline else None
        if settings.baseline and settings.out and settings.baseline.resolve() == settings.out.resolve():
            raise InputError(f"{settings.out} cannot be both the baseline and this run's folder")

    def policy(self, plan: Plan, collected: Collection[str] = (), *, hides_benchmarks: bool = False) -> Policy:
        gates: list[Gate] = []
        for gate, from_ini in self._gates:
            name = gate.benchmark
            if name not in plan.benchmarks and name not in collected:
                name = catalog.registered_name(name) or name
            if name not in plan.benchmarks:
                may_rest = from_ini or hides_benchmarks
                check_unselected(
                    f"gate {gate.text!r}", name, plan.benchmarks, collected, root=self._root, may_rest=may_rest
                )
            gates.append(replace(gate, benchmark=name))
        gates = checked_gates(plan, gates, self._baseline, self._settings.max_errors)
        applies = {gate.text: gate.benchmark in plan.benchmarks or hides_benchmarks for gate in gates}
        return Policy(
            gates=[gate for gate in gates if applies[gate.text]],
            not_applied={gate.text: "its benchmark was not selected" for gate in gates if not applies[gate.text]},
            baseline=self._baseline,
            max_errors=self._settings.max_errors,
            price=self._settings.price,
        )
