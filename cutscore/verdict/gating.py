"""Decides each gate. Whatever is missing or not finite fails it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutscore.core.plurals import counted
from cutscore.runs.records import EarlyStop, Result
from cutscore.stats.intervals import Estimate
from cutscore.stats.significance import holm
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.gates import Bound, Gate
from cutscore.verdict.labelled import Labelled
from cutscore.verdict.measures import Rows
from cutscore.verdict.metric_kinds import Kind, kind_of
from cutscore.verdict.serving import percentile
from cutscore.verdict.summary import GateResult

_ALPHA = 0.05
_END_NAMES = {
    "value": "",
    "low": "the lower end of the 95% interval of ",
    "high": "the upper end of the 95% interval of ",
}


class _UndecidableError(Exception):
    """Its text is the cause."""


def decide(gates: Sequence[Gate], evidence: Mapping[str, Evidence]) -> list[GateResult]:
    results = []
    for gate in gates:
        try:
            results.append(_decide(gate, evidence.get(gate.benchmark)))
        except _UndecidableError as cause:
            results.append(GateResult(gate=gate.text, value=None, passed=False, reason=f"cannot be judged: {cause}"))
    tested = {place: result.p_value for place, result in enumerate(results) if result.p_value is not None}
    for place, adjusted in zip(tested, holm(list(tested.values())), strict=True):
        result, significant = results[place], adjusted <= _ALPHA
        corrected = f", {adjusted:.2g} corrected for {len(tested)} gates" if len(tested) > 1 else ""
        finding = f"{'a' if significant else 'no'} significant {_feared(gates[place])}"
        reason = f"{finding} (one-sided p = {tested[place]:.2g}{corrected}): {result.reason}"
        results[place] = replace(result, passed=not significant, reason=reason)
    return results


def _decide(gate: Gate, evidence: Evidence | None) -> GateResult:
    if evidence is None:
        causes = "--lf or an error in collection left it out"
        raise _UndecidableError(f"no case of {gate.benchmark} ran: {causes}")
    if evidence.gap:
        raise _UndecidableError(evidence.gap)
    if evidence.stop and evidence.stop.decisions.get(gate.text) is None:
        raise _UndecidableError("the run stopped early without deciding this gate; finish it with --eval-resume")
    kind = kind_of(evidence.benchmark, gate.metric)
    rows = covered = np.flatnonzero([gate.covers(example) for example in evidence.benchmark.examples])
    if gate.compares_runs(evidence.benchmark):
        if evidence.earlier is None:
            raise _UndecidableError("the run's folder has no copy of its baseline; give --eval-baseline")
        rows = np.intersect1d(covered, evidence.paired_rows(gate.metric))
    if kind is Kind.TOKENS:
        _check_tokens(gate, evidence, rows)
    estimate, caveats = (_latency if kind is Kind.LATENCY else _estimate)(gate, evidence, rows)
    if estimate is None:
        raise _UndecidableError(f"{gate.metric} applies to none of these cases" + " in both runs" * gate.paired)
    if not math.isfinite(estimate.value):
        raise _UndecidableError(f"{gate.metric} is not finite")
    part = f" on {estimate.n:,} of {len(covered):,} examples" if len(rows) < len(covered) else ""
    if evidence.stop:
        result = _as_recorded(gate, estimate, evidence.stop, len(evidence.benchmark.examples))
    elif gate.bound:
        result = _compare(gate, gate.bound, estimate, part)
    else:
        result = _test_change(gate, estimate, evidence, rows, part or f" on {counted(estimate.n, 'example')}")
    return replace(result, reason="; ".join([result.reason, *caveats]))


def _estimate(gate: Gate, evidence: Evidence, rows: Rows) -> tuple[Estimate | None, list[str]]:
    if gate.paired:
        measure, before = evidence.pair(gate.metric, wants_more=gate.wants_more)
        estimate, failures = measure.change(before, rows), int((measure.failed + before.failed)[rows].sum())
    else:
        measure = evidence.measures[gate.metric].counting_failures(at_low_end=gate.wants_more)
        estimate, failures = measure.estimate(rows), int(measure.failed[rows].sum())
    gaps = {"failed requests": failures}
    if isinstance(measure, Labelled):
        gaps["skipped labels"] = measure.skipped(rows)
        if estimate is None:
            raise _UndecidableError("the sheet has no label for these cases")
    return estimate, [f"{what} ({count}) count at their worst" for what, count in gaps.items() if count]


def _check_tokens(gate: Gate, evidence: Evidence, rows: Rows) -> None:
    """They have no worst value to count a gap as."""
    now, before = evidence.cases_in(rows)
    for whose, results in {"": now, " of the baseline": before if gate.paired else []}.items():
        if unknown := sum(result.error is not None or result.usage is None for result in results):
            raise _UndecidableError(f"{unknown} of {len(results)} cases{whose} failed or recorded no usage")


def _latency(gate: Gate, evidence: Evidence, rows: Rows) -> tuple[Estimate | None, list[str]]:
    def figure(results: Sequence[Result], if_failed: float | None, whose: str) -> float:
        seconds = [result.latency if result.error is None else if_failed for result in results]
        if unknown := seconds.count(None):
            raise _UndecidableError(f"{unknown} of {len(results)} cases{whose} recorded no latency")
        return percentile([each for each in seconds if each is not None], gate.metric)

    if not len(rows):
        return None, []
    (now, before), (timeout, earlier_timeout) = evidence.cases_in(rows), evidence.timeouts
    value, caveats = figure(now, timeout, ""), []
    if failures := sum(result.error is not None for result in now):
        caveats.append(f"failed requests ({failures}) count as the timeout")
    if gate.paired:
        # Timeouts in the baseline would make this run look quick.
        value -= figure(before, earlier_timeout if gate.wants_more else 0.0, " of the baseline")
        if failures := sum(result.error is not None for result in before):
            caveats.append(f"the baseline's failed requests ({failures}) count against this run")
    return Estimate(value, math.nan, math.nan, len(rows)), caveats


def _as_recorded(gate: Gate, estimate: Estimate, stop: EarlyStop, planned: int) -> GateResult:
    reason = (
        f"decided after {stop.used[gate.benchmark]:,} of {planned:,} examples, at a risk of {stop.risk * 100:g}%; "
        f"{'the change' if gate.paired else gate.metric} is {estimate.value:.4f} on that part"
    )
    return GateResult(gate=gate.text, value=estimate.value, passed=bool(stop.decisions[gate.text]), reason=reason)


def _compare(gate: Gate, bound: Bound, estimate: Estimate, part: str) -> GateResult:
    value: float = getattr(estimate, bound.end)
    passed = bound.admits(value)
    subject = _END_NAMES[bound.end] + ("the change" if gate.paired else gate.metric)
    reason = f"{subject} is {_enough_digits(value, bound)}{part}"
    if not passed:
        reason += f", which is not {bound.operator} {bound.threshold:.12g}"
        if bound.end != "value" and bound.admits(estimate.value):
            reason += (
                f". The value itself, {_enough_digits(estimate.value, bound)}, would pass: "
                f"there are too few examples ({estimate.n}) to show it"
            )
    return GateResult(gate=gate.text, value=value, passed=passed, reason=reason)


def _test_change(gate: Gate, change: Estimate, evidence: Evidence, rows: Rows, part: str) -> GateResult:
    """`decide` gives the verdict, once it has every p-value."""
    measure, before = evidence.matched.pair(gate.metric, wants_more=gate.wants_more)
    if not len(rows := measure.shared_rows(before, rows)):
        raise _UndecidableError(f"{gate.metric} applies to none of the rollouts that both runs have")
    p_value = measure.drop_p_value(before, rows) if gate.wants_more else before.drop_p_value(measure, rows)
    if not math.isfinite(p_value):
        raise _UndecidableError(f"{gate.metric} is not finite")
    reason = f"the change is {change.value:+.4f} ({change.low:+.4f} to {change.high:+.4f}){part}"
    if evidence.matched is not evidence:
        reason += "; the test takes only each example's first rollouts, as many as both runs have"
    clusters = len(np.unique(measure.clusters[rows]))
    if 0.5**clusters > _ALPHA:
        reason += f"; {counted(clusters, 'independent example')} {'is' if clusters == 1 else 'are'} too few"
        reason += f" to show any {_feared(gate)}"
    return GateResult(gate=gate.text, value=change.value, passed=False, reason=reason, p_value=p_value)


def _feared(gate: Gate) -> str:
    return "drop" if gate.wants_more else "rise"


def _enough_digits(value: float, bound: Bound) -> str:
    """The shortest spelling from four decimals up that falls on the same side of the bound as the value."""
    spellings = (f"{value:.{digits}f}" for digits in range(4, 12))
    return next((text for text in spellings if bound.admits(float(text)) == bound.admits(value)), repr(value))
