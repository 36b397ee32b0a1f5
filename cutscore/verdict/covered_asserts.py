"""Which failed asserts of an ordinary test a gate answers for. Any other fails its own test, as it would unmarked."""

from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Plan
from cutscore.verdict.metric_kinds import source_of
from cutscore.verdict.policy import Policy


def covered_examples(plan: Plan, policy: Policy, name: str) -> set[str]:
    """The examples that count towards a gate on the whole benchmark's reward. A paired gate covers only the pairs."""
    gates = [
        gate
        for gate in policy.gates
        if gate.benchmark == name and source_of(gate.metric) == "reward" and gate.wants_more and not gate.slice
    ]
    if any(not gate.paired for gate in gates):
        return {example.id for example in plan.benchmarks[name].examples}
    if gates and policy.baseline and name in policy.baseline.plan.benchmarks:
        return paired_ids(plan, policy.baseline.plan, name)
    return set()
