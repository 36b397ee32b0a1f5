"""Which failed asserts of an ordinary test a gate answers for. Any other fails its own test, as it would unmarked."""

from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Plan
from cutscore.runs.results import with_failure
from cutscore.runs.run import Run
from cutscore.verdict.metric_kinds import source_of
from cutscore.verdict.policy import Policy


def covered_examples(plan: Plan, policy: Policy, name: str) -> set[str]:
    """The examples that count towards a gate on the whole benchmark's reward. A paired gate covers only the pairs."""
    if not plan.benchmarks[name].is_ordinary_test:
        return set()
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


def with_failures(run: Run, plan: Plan, policy: Policy) -> Run:
    """The run, with each case's test failing or not as it would have under this plan and policy."""
    covered = {name: covered_examples(plan, policy, name) for name in plan.benchmarks}
    asserted = (result for result in run.results.values() if result.failed_assert)
    return run.with_results(with_failure(each, is_covered=each.id in covered[each.benchmark]) for each in asserted)
