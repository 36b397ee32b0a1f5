"""Which failed asserts of an ordinary test a gate answers for. Any other fails its own test, as it would unmarked."""

from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Plan
from cutscore.runs.results import with_failure
from cutscore.runs.run import Run
from cutscore.verdict.gates import NODE, Gate
from cutscore.verdict.metric_kinds import source_of
from cutscore.verdict.policy import Policy


def covered_examples(plan: Plan, policy: Policy, name: str) -> set[str]:
    """The examples under a gate on the reward of the whole benchmark, or of their own marker's tests.

    A paired gate covers only those that the baseline scored too.
    """
    benchmark, baseline = plan.benchmarks[name], policy.baseline
    if not benchmark.is_ordinary_test:
        return set()
    compared = set()
    if baseline:
        compared = paired_ids(plan, baseline.plan, name) & {result.id for result in baseline.results_of(name)}
    gates = [gate for gate in policy.gates if gate.benchmark == name and _is_floor_under_reward(gate)]
    return {
        example.id
        for example in benchmark.examples
        if any(gate.covers(example) and (not gate.paired or example.id in compared) for gate in gates)
    }


def _is_floor_under_reward(gate: Gate) -> bool:
    return source_of(gate.metric) == "reward" and gate.wants_more and gate.slice.keys() <= {NODE}


def with_failures(run: Run, plan: Plan, policy: Policy) -> Run:
    """The run, with each case's test failing or not as it would have under this plan and policy."""
    covered = {name: covered_examples(plan, policy, name) for name in plan.benchmarks}
    asserted = (result for result in run.results.values() if result.failed_assert)
    return run.with_results(with_failure(each, is_covered=each.id in covered[each.benchmark]) for each in asserted)
