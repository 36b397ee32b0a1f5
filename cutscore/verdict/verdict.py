"""The one place where a run is judged. The terminal, exit code, summary, junit and reports all follow it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.codec import fields_of
from cutscore.runs.matching import paired_ids, pairing_of
from cutscore.runs.records import STOPPED_PREFIX, ErrorKind, Plan, PlannedBenchmark, Result
from cutscore.runs.run import Run
from cutscore.runs.spending import Price, Spending
from cutscore.verdict import versus
from cutscore.verdict.broken import MORE_TRIES, fates_of, needs_more_tries
from cutscore.verdict.differences import differences_from
from cutscore.verdict.early_stop import with_early_stop
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.figures import summarize
from cutscore.verdict.gating import decide
from cutscore.verdict.labelled import disagreements_in, skipped_warnings, with_labels
from cutscore.verdict.metric_kinds import CHANGED, Kind, Passing, kind_of
from cutscore.verdict.policy import Policy, gates_on_broken
from cutscore.verdict.serving import changed_answers, latencies_of
from cutscore.verdict.skips import count_skipped, why_skips_fail_gates
from cutscore.verdict.summary import (
    BaselineSummary,
    BenchmarkSummary,
    Spent,
    Summary,
    Totals,
    Uncounted,
)
from cutscore.verdict.variants import variants_of


def verdict_of(run: Run, policy: Policy) -> Summary:
    """Judges a run's results by the policy's gates, baseline and allowances. It asks no model and writes nothing."""
    plan, price = run.plan, policy.price or run.plan.price
    results = {name: list(run.results_of(name)) for name in plan.benchmarks}
    everything = [result for some in results.values() for result in some]
    errors = Counter(result.error_kind for result in everything if result.error is not None)
    allowance = ErrorAllowance(policy.max_errors)
    tolerated = sum(allowance.tolerates(result.key) for result in everything if result.error_kind == "request")
    failing = policy.baseline.failing_examples() if policy.baseline else 0
    rechecked = {gate.benchmark for gate in gates_on_broken(plan, policy)}
    evidence, benchmarks = {}, {}
    for name, benchmark in plan.benchmarks.items():
        cases = sum(1 for _ in plan.cases_of(benchmark))
        needed = sum(1 for _ in run.cases_of(name))
        own = Evidence(
            benchmark=benchmark,
            results=results[name],
            baseline_results=None,
            passing=_passing(plan, benchmark, policy),
            timeouts=(plan.timeout, None),
            fates=fates_of(run, name, results[name], policy.baseline, failing),
            why_incomplete=_why_incomplete(plan, benchmark, results[name], needed, too_many_errors=allowance.exceeded)
            or why_skips_fail_gates(run, name, policy.baseline),
        )
        evidence[name] = _with_baseline(own, run, policy.baseline) if policy.baseline else own
        if policy.labels:
            evidence[name] = with_labels(evidence[name], policy.labels)
        pairing = pairing_of(benchmark, policy.baseline.plan.benchmarks[name]) if policy.baseline else None
        summary = summarize(evidence[name], cases, _spent(run, [name], price), pairing)
        benchmarks[name] = replace(
            summary,
            versus=versus.tallies(run, benchmark, results[name], evidence[name].measures),
            variants=variants_of(benchmark, results[name], price),
            unconfirmed=list(own.fates.unconfirmed) if name in rechecked else (),
        )
    serving = {name: latencies_of(each) for name, each in evidence.items()}
    lead = "the baseline does not fit: " if policy.baseline else ""
    unpairable = {text: lead + mismatch.cause for text, mismatch in policy.unpairable.items()}
    all_skipped = {name for name, each in evidence.items() if not (each.results or each.why_incomplete)}
    idle = {gate.text: "all its examples skipped" for gate in policy.gates if gate.benchmark in all_skipped}
    not_applied = {**policy.not_applied, **({} if plan.shard else idle)}
    gates = [] if plan.shard else decide([gate for gate in policy.gates if gate.text not in idle], evidence, unpairable)
    problems = list(run.faults)
    if allowance.exceeded and not any(STOPPED_PREFIX in fault for fault in run.faults):  # which names their cause
        what = "errors" if plan.has_ordinary_tests else "failed requests"
        problems.append(f"{what}: {errors['request']} (--eval-max-errors is {policy.max_errors})")
    problems += _problems(errors, sum(result.failed for result in everything))
    warnings = [*plan.warnings, *policy.warnings, *_case_warnings(everything), *skipped_warnings(policy.labels)]
    if rechecked and policy.baseline and needs_more_tries(policy.baseline, failing):
        warnings.append(MORE_TRIES)
    if not (everything or problems or gates or plan.shard or plan.partial):
        problems.append("no case was scored: each was skipped")
    if not (plan.shard or allowance.exceeded):
        problems += _unscored(plan, results)
    spending = sum(map(run.spending, plan.benchmarks), Spending())
    judge_spending = sum(map(run.judge_spending, plan.benchmarks), Spending())
    has_improved = any(each.improved for each in benchmarks.values())
    whole = Summary(
        model=plan.model,
        complete=not run.faults and all(map(_is_whole, benchmarks.values())),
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
        judge_uncounted=_uncounted(judge_spending, plan.judge_price) if plan.judge else None,
        reused=plan.reused,
        tolerated=0 if allowance.exceeded else tolerated,
        skipped=count_skipped(run),
        benchmarks=benchmarks,
        serving=serving,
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
        baseline_results=[result for result in baseline.results_of(benchmark.name) if result.id in pairs()],
        paired_ids=pairs,
        extra={} if declares_changed_rate else {CHANGED: changed_answers(benchmark, run, baseline, pairs())},
        timeouts=(run.plan.timeout, baseline.plan.timeout),
        unequal_load=_unequal_load(run.plan, baseline.plan),
    )


def _is_whole(benchmark: BenchmarkSummary) -> bool:
    return benchmark.scored + benchmark.errors == benchmark.cases and not benchmark.why_part


def _why_incomplete(
    plan: Plan, benchmark: PlannedBenchmark, results: Sequence[Result], cases: int, *, too_many_errors: bool
) -> str | None:
    kinds = Counter(result.error_kind for result in results)
    if benchmark.why_part and not plan.partial:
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


def _problems(errors: Counter[ErrorKind | None], failed: int) -> Iterator[str]:
    if errors["scorer"]:
        yield f"cases that could not be scored: {errors['scorer']}"
    if failed:
        yield f"cases whose test failed: {failed}"


def _unscored(plan: Plan, results: Mapping[str, Sequence[Result]]) -> Iterator[str]:
    for name, some in results.items():
        if some and all(result.error_kind == "request" for result in some):
            cause = "each is an error" if plan.benchmarks[name].is_ordinary_test else "every request failed"
            yield f"{name} has no scored case: {cause}"


def _case_warnings(results: Sequence[Result]) -> Iterator[str]:
    for (benchmark, warning), count in Counter((r.benchmark, r.warning) for r in results if r.warning).items():
        yield f"{benchmark}: in {count} of its cases {warning}"


def _unequal_load(plan: Plan, earlier: Plan) -> str | None:
    now, before = plan.concurrency, earlier.concurrency
    if now and before and now != before:
        return f"the concurrency is {now} here and {before} in the baseline, so their latencies do not compare"
    return None


def _spent(run: Run, names: Collection[str], price: Price | None) -> Spent:
    judge = _totals(sum(map(run.judge_spending, names), Spending()), run.plan.judge_price) if run.plan.judge else None
    return Spent(**fields_of(_totals(sum(map(run.spending, names), Spending()), price)), judge=judge)


def _totals(spending: Spending, price: Price | None) -> Totals:
    cost = spending.cost(price)
    return Totals(
        prompt_tokens=spending.prompt_tokens,
        completion_tokens=spending.completion_tokens,
        retries=spending.retries,
        cost=None if spending.timeouts and not cost else cost,
    )


def _uncounted(spending: Spending, price: Price | None) -> Uncounted:
    by_provider = not price and spending.with_cost
    return Uncounted(
        responses=spending.without_cost if by_provider else spending.without_usage,
        timeouts=spending.timeouts,
        known_cost=spending.known_cost(price) if price or by_provider else None,
    )


def _describe_baseline(baseline: Run, run: Run) -> BaselineSummary:
    return BaselineSummary(model=baseline.plan.model, differences=list(differences_from(baseline, run)))
