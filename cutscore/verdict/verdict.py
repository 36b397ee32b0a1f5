"""The one place where a run is judged. The terminal, exit code, summary, junit and reports all follow it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from cutscore.runs.codec import fields_of
from cutscore.runs.matching import pairing_of
from cutscore.runs.records import STOPPED_PREFIX, Plan, Result
from cutscore.runs.run import Run
from cutscore.runs.spending import UNNAMED, Prices, Spending, prices_in_force
from cutscore.verdict import versus
from cutscore.verdict.broken import MORE_TRIES, needs_more_tries
from cutscore.verdict.differences import differences_from
from cutscore.verdict.early_stop import with_early_stop
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.figures import summarize
from cutscore.verdict.gathering import evidence_of
from cutscore.verdict.gating import decide
from cutscore.verdict.labelled import disagreements_in, skipped_warnings
from cutscore.verdict.policy import Policy, gates_on_broken
from cutscore.verdict.serving import latencies_of
from cutscore.verdict.skips import count_skipped
from cutscore.verdict.summary import (
    BaselineSummary,
    BenchmarkSummary,
    GateResult,
    Spent,
    Summary,
    Totals,
    Uncounted,
)
from cutscore.verdict.variants import variants_of


def verdict_of(run: Run, policy: Policy) -> Summary:
    """Judges a run's results by the policy's gates, baseline and allowances. It asks no model and writes nothing."""
    plan = run.plan
    spending = sum(map(run.spending, plan.benchmarks), Spending())
    price = prices_in_force(plan, policy.price, spending.bills)
    evidence = evidence_of(run, policy)
    results = [result for each in evidence.values() for result in each.results]
    errors = sum(result.error_kind == "request" for result in results)
    rechecked = {gate.benchmark for gate in gates_on_broken(plan, policy)}
    benchmarks = {
        name: _benchmark_summary(run, policy, each, price, name in rechecked) for name, each in evidence.items()
    }
    gates, not_applied = gate_results(plan, policy, evidence)
    problems = [*run.faults, *_problems(run, policy, evidence)]
    if not (results or problems or gates or plan.shard or plan.partial):
        problems.append("no case was scored: each was skipped")
    warnings = [*plan.warnings, *policy.warnings, *_case_warnings(results), *skipped_warnings(policy.labels)]
    complete = not run.faults and all(map(_is_whole, benchmarks.values()))
    if complete and rechecked and policy.baseline and needs_more_tries(policy.baseline):
        warnings.append(MORE_TRIES)
    judge_spending = sum(map(run.judge_spending, plan.benchmarks), Spending())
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
        baseline=_describe_baseline(policy.baseline, run) if policy.baseline else None,
        usage=_spent(run, plan.benchmarks, price),
        uncounted=_uncounted(spending, price),
        judge=plan.judge,
        judge_uncounted=_uncounted(judge_spending, _judge_price(plan)) if plan.judge else None,
        reused=plan.reused,
        tolerated=errors if errors <= policy.max_errors else 0,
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
        summarize(evidence, cases, _spent(run, [benchmark.name], price), pairing),
        versus=versus.tallies(run, benchmark, evidence.results, evidence.measures),
        variants=variants_of(benchmark, evidence.results, price),
        unconfirmed=list(evidence.fates.unconfirmed) if is_rechecked else (),
    )


def _is_whole(benchmark: BenchmarkSummary) -> bool:
    return benchmark.scored + benchmark.errors == benchmark.cases and not benchmark.why_part


def _problems(run: Run, policy: Policy, evidence: Mapping[str, Evidence]) -> Iterator[str]:
    """What fails the run besides its faults and its gates."""
    results = [result for each in evidence.values() for result in each.results]
    errors = Counter(result.error_kind for result in results)
    too_many_errors = errors["request"] > policy.max_errors
    if too_many_errors and not any(STOPPED_PREFIX in fault for fault in run.faults):  # which names their cause
        what = "errors" if run.plan.has_ordinary_tests else "failed requests"
        yield f"{what}: {errors['request']} (--eval-max-errors is {policy.max_errors})"
    if errors["scorer"]:
        yield f"cases that could not be scored: {errors['scorer']}"
    if failed := sum(result.failed for result in results):
        yield f"cases whose test failed: {failed}"
    if run.plan.shard or too_many_errors:
        return
    for name, each in evidence.items():
        if each.results and all(result.error_kind == "request" for result in each.results):
            cause = "each is an error" if each.benchmark.is_ordinary_test else "every request failed"
            yield f"{name} has no scored case: {cause}"


def _case_warnings(results: Sequence[Result]) -> Iterator[str]:
    for (benchmark, warning), count in Counter((r.benchmark, r.warning) for r in results if r.warning).items():
        yield f"{benchmark}: in {count} of its cases {warning}"


def _spent(run: Run, names: Collection[str], price: Prices) -> Spent:
    judge = _totals(sum(map(run.judge_spending, names), Spending()), _judge_price(run.plan)) if run.plan.judge else None
    return Spent(**fields_of(_totals(sum(map(run.spending, names), Spending()), price)), judge=judge)


def _judge_price(plan: Plan) -> Prices:
    return {UNNAMED: plan.judge_price} if plan.judge_price else {}


def _totals(spending: Spending, price: Prices) -> Totals:
    cost = spending.cost(price)
    return Totals(
        calls=spending.calls,
        prompt_tokens=None if spending.is_unseen else spending.prompt_tokens,
        completion_tokens=None if spending.is_unseen else spending.completion_tokens,
        retries=spending.retries,
        cost=None if spending.timeouts and not cost else cost,
    )


def _uncounted(spending: Spending, price: Prices) -> Uncounted:
    known_cost, unpriced = spending.known_cost(price), spending.unpriced(price)
    return Uncounted(
        responses=spending.without_usage + (0 if known_cost is None else sum(unpriced.values())),
        timeouts=spending.timeouts,
        known_cost=known_cost,
        unpriced=tuple(model for model in unpriced if model != UNNAMED),
    )


def _describe_baseline(baseline: Run, run: Run) -> BaselineSummary:
    return BaselineSummary(model=baseline.plan.model, differences=list(differences_from(baseline, run)))
