"""The one place where a run is judged. The terminal, exit code, summary, junit and reports all follow it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cutscore.runs.matching import pairing_of
from cutscore.runs.records import STOPPED_PREFIX, Plan, Result
from cutscore.runs.run import Run
from cutscore.runs.spending import Prices, Spending, prices_in_force
from cutscore.verdict import versus
from cutscore.verdict.broken import MORE_TRIES, needs_more_tries
from cutscore.verdict.costs import judge_uncounted, spent, uncounted, variants_of
from cutscore.verdict.differences import differences_from
from cutscore.verdict.early_stop import with_early_stop
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.figures import summarize
from cutscore.verdict.gathering import evidence_of, split_failed_requests
from cutscore.verdict.gating import decide
from cutscore.verdict.labelled import disagreements_in, skipped_warnings
from cutscore.verdict.policy import Policy, gates_on_broken
from cutscore.verdict.serving import latencies_of
from cutscore.verdict.skips import count_skipped
from cutscore.verdict.summary import BaselineSummary, BenchmarkSummary, GateResult, Summary


def verdict_of(run: Run, policy: Policy) -> Summary:
    """Judges a run's results by the policy's gates, baseline and allowances. It asks no model and writes nothing."""
    plan, baseline = run.plan, policy.baseline
    spending = sum(map(run.spending, plan.benchmarks), Spending())
    price = prices_in_force(plan, policy.price, spending.bills)
    evidence = evidence_of(run, policy)
    results = [result for each in evidence.values() for result in each.results]
    tolerated, excess_errors = split_failed_requests(run, policy)
    rechecked = {gate.benchmark for gate in gates_on_broken(plan, policy)}
    benchmarks = {
        name: _benchmark_summary(run, policy, each, price, name in rechecked) for name, each in evidence.items()
    }
    gates, not_applied = gate_results(plan, policy, evidence)
    problems = [*run.faults, *_problems(run, policy, evidence, excess_errors)]
    if not (results or problems or gates or plan.shard or plan.partial):
        problems.append("no case was scored: each was skipped")
    warnings = [*plan.warnings, *policy.warnings, *_case_warnings(results), *skipped_warnings(policy.labels)]
    complete = not run.faults and all(map(_is_whole, benchmarks.values()))
    if complete and rechecked and baseline and needs_more_tries(baseline):
        warnings.append(MORE_TRIES)
    has_improved = any(each.improved for each in benchmarks.values())
    whole = Summary(
        model=plan.model,
        complete=complete,
        passed=None if plan.shard or plan.only else not problems and all(gate.passed for gate in gates),
        problems=problems,
        warnings=warnings,
        sampling=plan.sampling,
        rollouts=plan.rollouts,
        examples_limit=plan.examples,
        shard=str(plan.shard) if plan.shard else None,
        baseline=_describe_baseline(baseline, run) if baseline else None,
        usage=spent(run, plan.benchmarks, price),
        uncounted=uncounted(spending, price),
        judge=plan.judge,
        judge_uncounted=judge_uncounted(run),
        reused=plan.reused,
        tolerated=tolerated,
        skipped=count_skipped(run),
        benchmarks=benchmarks,
        serving={name: latencies_of(each) for name, each in evidence.items()},
        disagreements=disagreements_in(policy.labels),
        gates=gates,
        needs_new_baseline=bool(gates and policy.unpairable),
        accept_options=policy.accept_options if policy.unpairable or has_improved else (),
        not_applied=list(not_applied),
        why_not_applied=not_applied,
    )
    if run.early_stop:
        return with_early_stop(whole, run.early_stop, plan, {gate.text: gate for gate in policy.gates})
    return whole


def gate_results(
    plan: Plan, policy: Policy, evidence: Mapping[str, Evidence]
) -> tuple[list[GateResult], Mapping[str, str]]:
    """The result of each gate that applies, and why each other does not."""
    if plan.shard:
        return [], policy.not_applied
    all_skipped = {name for name, each in evidence.items() if not (each.results or each.why_incomplete)}
    idle = {gate.text: "all its examples skipped" for gate in policy.gates if gate.benchmark in all_skipped}
    lead = "the baseline does not fit: " if policy.baseline else ""
    unpairable = {text: lead + mismatch.cause for text, mismatch in policy.unpairable.items()}
    results = decide([gate for gate in policy.gates if gate.text not in idle], evidence, unpairable)
    return results, {**policy.not_applied, **idle}


def _benchmark_summary(
    run: Run, policy: Policy, evidence: Evidence, price: Prices, is_rechecked: bool
) -> BenchmarkSummary:
    benchmark = evidence.benchmark
    pairing = pairing_of(benchmark, policy.baseline.plan.benchmarks[benchmark.name]) if policy.baseline else None
    cases = sum(1 for _ in run.plan.cases_of(benchmark))
    return replace(
        summarize(evidence, cases, spent(run, [benchmark.name], price), pairing),
        versus=versus.tallies(run, benchmark, evidence.results, evidence.measures),
        variants=variants_of(benchmark, evidence.results, price),
        unconfirmed=list(evidence.fates.unconfirmed) if is_rechecked else (),
    )


def _is_whole(benchmark: BenchmarkSummary) -> bool:
    return benchmark.scored + benchmark.errors == benchmark.cases and not benchmark.why_part


def _problems(run: Run, policy: Policy, evidence: Mapping[str, Evidence], excess_errors: int) -> Iterator[str]:
    """What fails the run besides its faults and its gates."""
    results = [result for each in evidence.values() for result in each.results]
    if excess_errors and not any(STOPPED_PREFIX in fault for fault in run.faults):  # which names their cause
        what = "errors" if run.plan.has_ordinary_tests else "failed requests"
        yield f"{what}: {excess_errors} (--eval-max-errors is {policy.max_errors})"
    if unscored := sum(result.error_kind == "scorer" for result in results):
        yield f"cases that could not be scored: {unscored}"
    if failed := sum(result.failed for result in results):
        yield f"cases whose test failed: {failed}"
    if run.plan.shard or excess_errors:
        return
    for name, each in evidence.items():
        if each.results and all(result.error_kind == "request" for result in each.results):
            cause = "each is an error" if each.benchmark.is_ordinary_test else "every request failed"
            yield f"{name} has no scored case: {cause}"


def _case_warnings(results: Sequence[Result]) -> Iterator[str]:
    for (benchmark, warning), count in Counter((r.benchmark, r.warning) for r in results if r.warning).items():
        yield f"{benchmark}: in {count} of its cases {warning}"


def _describe_baseline(baseline: Run, run: Run) -> BaselineSummary:
    return BaselineSummary(model=baseline.plan.model, differences=list(differences_from(baseline, run)))
