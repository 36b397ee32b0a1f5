"""Gathers what a run's gates are decided on, from its results and its baseline's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from cutscore.runs.app_calls import UNBILLED
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Plan, PlannedBenchmark, Result
from cutscore.runs.run import Run
from cutscore.verdict.broken import fates_of
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.labelled import with_labels
from cutscore.verdict.metric_kinds import CHANGED, Kind, Passing, kind_of
from cutscore.verdict.policy import Policy
from cutscore.verdict.serving import changed_answers
from cutscore.verdict.skips import why_skips_fail_gates


def evidence_of(run: Run, policy: Policy) -> dict[str, Evidence]:
    """The evidence on each benchmark of the run, by name."""
    plan, baseline = run.plan, policy.baseline
    _, excess_errors = split_failed_requests(run, policy)
    failing = baseline.failing_examples() if baseline else 0
    gathered = {}
    for name, benchmark in plan.benchmarks.items():
        results = _counted_results(run, name)
        gap = _why_incomplete(run, benchmark, results, too_many_errors=excess_errors > 0)
        evidence = Evidence(
            benchmark=benchmark,
            results=results,
            baseline_results=None,
            passing=_passing(plan, benchmark, policy),
            timeouts=(plan.timeout, baseline.plan.timeout if baseline else None),
            fates=fates_of(run, name, results, baseline, failing),
            why_incomplete=gap or why_skips_fail_gates(run, name, baseline),
        )
        if baseline:
            evidence = _with_baseline(evidence, run, baseline)
        gathered[name] = with_labels(evidence, policy.labels) if policy.labels else evidence
    return gathered


def split_failed_requests(run: Run, policy: Policy) -> tuple[int, int]:
    """How many failed requests are tolerated, and how many fail the run. Beyond `--eval-max-errors`, all do."""
    count = sum(result.error_kind == "request" for name in run.plan.benchmarks for result in run.results_of(name))
    return (count, 0) if count <= policy.max_errors else (0, count)


def _counted_results(run: Run, name: str) -> list[Result]:
    """The benchmark's results. A case with no call used nothing, but if none has a call, we may just not see them."""
    results = list(run.results_of(name))
    if not any(result.call_count for result in results):
        return [each if each.call_count is None else replace(each, call_count=None) for each in results]
    return [replace(each, usage=UNBILLED) if each.call_count == 0 and not each.usage else each for each in results]


def _passing(plan: Plan, benchmark: PlannedBenchmark, policy: Policy) -> list[str]:
    """The `pass@K` and `pass^K` to compute: those for all the rollouts, and those that gates name."""
    # With one rollout both would repeat the reward.
    usual = plan.rollouts > 1 and benchmark.metrics["reward"].binary
    names = [f"pass{sign}{plan.rollouts}" for sign in "@^" if usual]
    names += [gate.metric for gate in policy.gates if gate.benchmark == benchmark.name and Passing.named(gate.metric)]
    return list(dict.fromkeys(names))


def _with_baseline(evidence: Evidence, run: Run, baseline: Run) -> Evidence:
    benchmark = evidence.benchmark
    pairs = cache(partial(paired_ids, run.plan, baseline.plan, benchmark.name))
    declares_changed_rate = kind_of(benchmark, CHANGED) is not Kind.CHANGED
    return replace(
        evidence,
        baseline_results=[result for result in _counted_results(baseline, benchmark.name) if result.id in pairs()],
        paired_ids=pairs,
        extra={} if declares_changed_rate else {CHANGED: changed_answers(benchmark, run, baseline, pairs())},
        unequal_load=_unequal_load(run.plan, baseline.plan),
    )


def _why_incomplete(
    run: Run, benchmark: PlannedBenchmark, results: Sequence[Result], *, too_many_errors: bool
) -> str | None:
    cases = sum(1 for _ in run.cases_of(benchmark.name))
    kinds = Counter(result.error_kind for result in results)
    if benchmark.why_part and not run.plan.partial:
        return f"the run is partial, as {benchmark.why_part}. To compare what did run, add --eval-partial"
    if len(results) < cases:
        hint = ". To compare the tests that you select, add --eval-partial" if benchmark.is_ordinary_test else ""
        return f"{cases - len(results)} of {cases} planned cases were deselected, skipped or not run{hint}"
    if kinds["scorer"]:
        return f"{kinds['scorer']} of {cases} cases could not be scored"
    if kinds["request"] and too_many_errors:
        what = "cases are errors" if benchmark.is_ordinary_test else "requests failed"
        return f"{kinds['request']} of {cases} {what}"
    return None


def _unequal_load(plan: Plan, earlier: Plan) -> str | None:
    now, before = plan.concurrency, earlier.concurrency
    if now and before and now != before:
        return f"the concurrency is {now} here and {before} in the baseline, so their latencies do not compare"
    return None
