"""The one place where a run is judged. The terminal, exit code, summary, junit and reports all follow it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from cutscore.runs.matching import changed_examples, count_examples
from cutscore.runs.records import EarlyStop, ErrorKind, Plan, Result
from cutscore.runs.run import Run
from cutscore.runs.spending import Price, Spending
from cutscore.stats.intervals import Estimate
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.gating import decide
from cutscore.verdict.measures import Measure, Rows, slices_of
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import (
    BaselineSummary,
    BenchmarkSummary,
    Estimates,
    Figures,
    GateResult,
    StoppedEarly,
    Summary,
    Totals,
    Uncounted,
)


def verdict_of(run: Run, policy: Policy) -> Summary:
    plan = run.plan
    results = {name: list(run.results_of(name)) for name in plan.benchmarks}
    everything = [result for some in results.values() for result in some]
    errors = Counter(result.error_kind for result in everything if result.error is not None)
    too_many_errors = errors["request"] > policy.max_errors
    spent = {name: run.spending(name) for name in plan.benchmarks}
    evidence, benchmarks = {}, {}
    for name, benchmark in plan.benchmarks.items():
        cases = sum(1 for _ in plan.cases_of(benchmark))
        stop = run.early_stop if run.early_stop and name in run.early_stop.used else None
        needed = stop.used[name] * plan.rollouts if stop else cases
        evidence[name] = Evidence(
            benchmark=benchmark,
            results=results[name],
            earlier=list(policy.baseline.results_of(name)) if policy.baseline else None,
            gap=_gap(results[name], needed, too_many_errors=too_many_errors),
            stop=stop,
        )
        benchmarks[name] = _summarize(evidence[name], cases, _totals(spent[name], policy.price))
    gates = [] if plan.shard else decide(policy.gates, evidence)
    undecided = _undecided(gates, run.early_stop)
    not_applied = {**policy.not_applied, **dict.fromkeys(undecided, "another gate's failure ended the run")}
    problems = [*run.faults, *_problems(errors, sum(result.failed for result in everything), policy)]
    warnings = [*plan.warnings, *policy.warnings, *_warnings(everything)]
    if not plan.shard:
        problems += [] if too_many_errors else _unscored(results)
        warnings = [*_ungated_drops(policy.unwatched(plan), evidence), *warnings]
    spending = sum(spent.values(), Spending())
    return Summary(
        model=plan.model,
        complete=not (run.faults or run.early_stop)
        and all(b.scored + b.errors == b.cases for b in benchmarks.values()),
        stopped_early=_stopped_early(plan, run.early_stop) if run.early_stop else None,
        early_stop=run.early_stop,
        passed=None if plan.shard else not problems and all(gate.passed for gate in gates),
        problems=problems,
        warnings=warnings,
        sampling=plan.sampling,
        rollouts=plan.rollouts,
        shard=str(plan.shard) if plan.shard else None,
        baseline=_describe_baseline(plan, policy.baseline.plan) if policy.baseline else None,
        usage=_totals(spending, policy.price),
        uncounted=_uncounted(spending, policy.price),
        reused=plan.reused,
        mixed=plan.mixed,
        tolerated=0 if too_many_errors else errors["request"],
        benchmarks=benchmarks,
        gates=[gate for gate in gates if gate.gate not in undecided],
        not_applied=list(not_applied),
        why_not_applied=not_applied,
    )


def _undecided(gates: Sequence[GateResult], stop: EarlyStop | None) -> list[str]:
    """The gates that were still open when another failed. Without that failure among the gates, they fail closed."""
    still_open = [gate.gate for gate in gates if stop and stop.decisions.get(gate.gate, False) is None]
    return still_open if any(not gate.passed and gate.gate not in still_open for gate in gates) else []


def _stopped_early(plan: Plan, stop: EarlyStop) -> StoppedEarly:
    planned = {name: len(benchmark.examples) for name, benchmark in plan.benchmarks.items()}
    return StoppedEarly(used=sum({**planned, **stop.used}.values()), planned=sum(planned.values()))


def _gap(results: Sequence[Result], cases: int, *, too_many_errors: bool) -> str | None:
    kinds = Counter(result.error_kind for result in results)
    if len(results) < cases:
        return f"{cases - len(results)} of {cases} planned cases were deselected, skipped or not run"
    if kinds["scorer"]:
        return f"{kinds['scorer']} of {cases} cases could not be scored"
    if kinds["request"] and too_many_errors:
        return f"{kinds['request']} of {cases} requests failed"
    return None


def _problems(errors: Counter[ErrorKind | None], failed: int, policy: Policy) -> Iterator[str]:
    if errors["request"] > policy.max_errors:
        yield f"failed requests: {errors['request']} (--eval-max-errors is {policy.max_errors})"
    if errors["scorer"]:
        yield f"cases that could not be scored: {errors['scorer']}"
    if failed:
        yield f"cases whose test failed: {failed}"


def _unscored(results: Mapping[str, Sequence[Result]]) -> Iterator[str]:
    for name, some in results.items():
        if some and all(result.error_kind == "request" for result in some):
            yield f"{name} has no scored case: every request failed"


def _ungated_drops(names: Sequence[str], evidence: Mapping[str, Evidence]) -> Iterator[str]:
    for result in decide([parse_gate(f"{name}.reward.no_drop") for name in names], evidence):
        if result.p_value is not None and not result.passed:
            yield f"{result.gate} is not among the gates, and would fail: {result.reason}"


def _warnings(results: Sequence[Result]) -> Iterator[str]:
    for (benchmark, warning), count in Counter((r.benchmark, r.warning) for r in results if r.warning).items():
        yield f"{benchmark}: in {count} of its cases {warning}"


def _summarize(evidence: Evidence, cases: int, usage: Totals) -> BenchmarkSummary:
    benchmark, results, before = evidence.benchmark, evidence.results, evidence.baseline
    scored = [result for result in results if result.error is None]
    own = _figures(evidence, evidence.measures, lambda _, measure, rows: measure.estimate(rows))
    baseline = delta = None
    if before:
        baseline = _figures(
            evidence, before, lambda name, old, rows: old.estimate(old.shared_rows(evidence.measures[name], rows))
        )
        delta = _figures(evidence, evidence.measures, lambda name, measure, rows: measure.change(before[name], rows))
    return BenchmarkSummary(
        args=benchmark.args,
        signature=benchmark.signature,
        notes=benchmark.notes,
        cases=cases,
        scored=len(scored),
        errors=len(results) - len(scored),
        truncated=sum(result.truncated for result in scored),
        unparsed=sum(result.unparsed for result in scored),
        failed=sum(result.failed for result in scored),
        usage=usage,
        metrics=own.metrics,
        slices=own.slices,
        baseline=baseline,
        delta=delta,
    )


def _figures(
    evidence: Evidence,
    measures: Mapping[str, Measure],
    estimate: Callable[[str, Measure, Rows], Estimate | None],
) -> Figures:
    benchmark = evidence.benchmark

    def within(rows: Rows, tag: str | None) -> Estimates:
        undefined = {name for name, metric in benchmark.set_metrics.items() if tag in metric.not_by}
        found = {name: estimate(name, measure, rows) for name, measure in measures.items() if name not in undefined}
        # A run stops when its scores look decisive, which no interval for a fixed size allows for.
        return {name: value.without_interval() if evidence.stop else value for name, value in found.items() if value}

    return Figures(
        metrics=within(np.arange(len(benchmark.examples)), None),
        slices={f"{tag}={value}": within(rows, tag) for (tag, value), rows in slices_of(benchmark).items()},
    )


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


def _describe_baseline(plan: Plan, earlier: Plan) -> BaselineSummary:
    differences = [
        f"{what}: {before} before, {now} now"
        for what, before, now in [
            ("model", earlier.model, plan.model),
            ("sampling", earlier.sampling, plan.sampling),
            ("rollouts", earlier.rollouts, plan.rollouts),
        ]
        if before != now
    ]
    for name, benchmark in plan.benchmarks.items():
        if changed := changed_examples(benchmark, earlier.benchmarks[name], "prompt_digest"):
            differences.append(f"{name}: the prompt of {count_examples(changed)} differs")
    return BaselineSummary(model=earlier.model, differences=differences)
