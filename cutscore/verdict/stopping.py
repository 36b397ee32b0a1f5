"""Follows a run's gates example by example, and says when the rest could hardly change their verdict."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cutscore.runs.matching import paired_ids
from cutscore.runs.records import EarlyStop, Plan, Result
from cutscore.stats.stopping import ABOVE, OPEN, SideTest
from cutscore.verdict.covered_asserts import covered_examples
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.gates import Gate
from cutscore.verdict.metric_kinds import (
    Kind,
    Passing,
    kind_of,
    range_of,
    range_of_change,
    source_of,
)
from cutscore.verdict.policy import Policy


class Stopper:
    """Decides, under `--eval-stop-early`, which benchmarks need more examples.

    `risk` is the allowed chance that the whole run would give another verdict. `seed` is that of the drawn order.
    """

    def __init__(self, plan: Plan, policy: Policy, risk: float, seed: int) -> None:
        self._plan, self._risk, self._seed = plan, risk, seed
        gates = {name: [gate for gate in policy.gates if gate.benchmark == name] for name in plan.benchmarks}
        reasons = {name: _why_whole(plan, name, gates[name], policy) for name in plan.benchmarks}
        self.why_runs_whole: Mapping[str, str] = {name: reason for name, reason in reasons.items() if reason}
        """For each benchmark that cannot stop early, a sentence that says why."""
        stoppable = {name: some for name, some in gates.items() if name not in self.why_runs_whole}
        # Any one gate fails the run, so they share that risk. A wrong pass needs one particular gate to err.
        failing_risk = risk / max(1, sum(map(len, stoppable.values())))
        self.watches = {
            name: [GateWatch(gate, plan, policy, risk, failing_risk) for gate in some]
            for name, some in stoppable.items()
        }
        self._used: Counter[str] = Counter()
        self._failed = False

    def wants(self, benchmark: str) -> bool:
        """Whether the benchmark needs another example."""
        if self._used[benchmark] == len(self._plan.benchmarks[benchmark].examples):
            return False
        if benchmark not in self.watches:
            return True
        return not self._failed and any(watch.passes is None for watch in self.watches[benchmark])

    def add(self, benchmark: str, results: Sequence[Result]) -> None:
        """Take every rollout of the benchmark's next example in the drawn order."""
        self._used[benchmark] += 1
        for watch in self.watches.get(benchmark, ()):
            watch.add(results)
            self._failed |= watch.passes is False

    def give_up(self, benchmark: str) -> None:
        """Let the benchmark run whole, as a case has no result or could not be scored."""
        self.watches.pop(benchmark, None)

    def outcome(self) -> EarlyStop | None:
        """The record of the early stop, for the run folder. None unless a benchmark was cut short."""
        used = {
            name: self._used[name]
            for name in self.watches
            if not self.wants(name) and self._used[name] < len(self._plan.benchmarks[name].examples)
        }
        decisions = {watch.gate.text: watch.passes for name in used for watch in self.watches[name]}
        return EarlyStop(risk=self._risk, seed=self._seed, used=used, decisions=decisions) if used else None


class GateWatch:
    """Follows one gate until it is decided. Its test works on a scale from 0 at the gate's worst to 1 at its best."""

    def __init__(self, gate: Gate, plan: Plan, policy: Policy, passing_risk: float, failing_risk: float) -> None:
        assert gate.bound
        self.gate = gate
        self._benchmark = benchmark = plan.benchmarks[gate.benchmark]
        self._examples = {example.id: example for example in benchmark.examples if gate.covers(example)}
        self.ids = set(self._examples)
        low, high = (range_of_change if gate.paired else range_of)(benchmark, gate.metric)
        self._earlier: defaultdict[str, list[Result]] = defaultdict(list)
        if gate.metric in benchmark.versus:
            self.ids &= {example.id for example in benchmark.examples if gate.metric in example.criteria}
        if gate.compares_runs(benchmark):
            assert policy.baseline
            self.ids &= paired_ids(plan, policy.baseline.plan, gate.benchmark, source_of(gate.metric))
            for result in policy.baseline.results_of(gate.benchmark):
                self._earlier[result.id].append(result)
        self._worst, self._best = (low, high) if gate.wants_more else (high, low)
        self._edge = self._scaled(gate.bound.edge)
        self.test = SideTest(len(self.ids), self._edge, risk_above=passing_risk, risk_below=failing_risk)
        self._applies = False
        self.passes: bool | None = None

    def add(self, results: Sequence[Result]) -> None:
        if results[0].id not in self.ids:
            return
        value = self._value(results)
        self.test.add(self._unit_of(value))
        self._applies = self._applies or value is not None
        if self._applies and self.test.side != OPEN:
            self.passes = bool(self.test.side == ABOVE)

    def unit(self, results: Sequence[Result]) -> float:
        """What the test takes for one example."""
        return self._unit_of(self._value(results))

    def _unit_of(self, value: float | None) -> float:
        """An example that lacks the metric is the edge, and so favours neither side."""
        return self._edge if value is None else self._scaled(value)

    def _value(self, results: Sequence[Result]) -> float | None:
        """What the gate's value would be if the benchmark had this one example."""
        id_, metric = results[0].id, self.gate.metric
        evidence = Evidence(
            benchmark=replace(self._benchmark, examples=[self._examples[id_]]),
            results=results,
            baseline_results=self._earlier.get(id_),
            passing=[metric] if Passing.named(metric) else (),
        )
        if not self.gate.paired:
            return evidence.for_threshold(metric, wants_more=self.gate.wants_more).only_value()
        now, before = (each.only_value() for each in evidence.pair(metric, wants_more=self.gate.wants_more))
        return None if now is None or before is None else now - before

    def _scaled(self, value: float) -> float:
        return (value - self._worst) / (self._best - self._worst)


def _why_whole(plan: Plan, name: str, gates: Sequence[Gate], policy: Policy) -> str | None:
    benchmark = plan.benchmarks[name]
    if not gates:
        return f"{name} runs whole, as it has no gate"
    if any(gate.text in policy.unpairable for gate in gates):
        return f"{name} runs whole, so that it can become the baseline that its gates lack"
    if benchmark.is_ordinary_test and len(covered_examples(plan, policy, name)) < len(benchmark.examples):
        return f"{name} runs whole, as no gate on its reward covers every example, and so one failed assert can fail it"
    for gate in gates:
        is_mean = kind_of(benchmark, gate.metric) in (Kind.MEAN, Kind.PASSING)
        if is_mean and gate.bound and gate.bound.end == "value":
            continue
        if is_mean and gate.bound:
            subject = f"{gate.subject}.delta" if gate.paired else gate.subject
            other = f"{subject} {gate.bound.operator} {gate.bound.threshold:.12g}"
        elif is_mean:
            other = f"{gate.subject}.delta {'>= -0.05' if gate.wants_more else '<= 0.05'}"
        else:
            other = f"{name}.reward.delta >= -0.05" if gate.paired else f"{name}.reward >= 0.8"
        return f"{name} runs whole, as {gate.text!r} needs every example; a gate such as {other!r} can stop early"
    return None
