"""Decides each gate. Whatever is missing or not finite fails it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutscore.runs.records import EarlyStop
from cutscore.stats.intervals import Estimate
from cutscore.stats.significance import holm
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.gates import Bound, Gate
from cutscore.verdict.measures import Rows
from cutscore.verdict.summary import GateResult

_ALPHA = 0.05
_END_NAMES = {
    "value": "",
    "low": "the lower end of the 95% interval of ",
    "high": "the upper end of the 95% interval of ",
}


def decide(gates: Sequence[Gate], evidence: Mapping[str, Evidence]) -> list[GateResult]:
    results = [_decide(gate, evidence.get(gate.benchmark)) for gate in gates]
    tested = {place: result.p_value for place, result in enumerate(results) if result.p_value is not None}
    for place, adjusted in zip(tested, holm(list(tested.values())), strict=True):
        result, significant = results[place], adjusted <= _ALPHA
        corrected = f", {adjusted:.2g} corrected for {len(tested)} gates" if len(tested) > 1 else ""
        finding = "a significant drop" if significant else "no significant drop"
        reason = f"{finding} (one-sided p = {tested[place]:.2g}{corrected}): {result.reason}"
        results[place] = replace(result, passed=not significant, reason=reason)
    return results


def _decide(gate: Gate, evidence: Evidence | None) -> GateResult:
    if evidence is None:
        causes = "its test file was renamed or not collected, or --lf, a skip or an error left it out"
        return _closed(gate, f"no case of {gate.benchmark} ran: {causes}")
    if evidence.gap:
        return _closed(gate, evidence.gap)
    if evidence.stop and evidence.stop.decisions.get(gate.text) is None:
        return _closed(gate, "the run stopped early without deciding this gate; finish it with --eval-resume")
    rows = np.flatnonzero([gate.covers(example) for example in evidence.benchmark.examples])
    wants_more = gate.bound is None or gate.bound.is_floor
    if gate.paired:
        measure, before = evidence.pair(gate.metric, wants_more=wants_more)
        estimate, failures = measure.change(before, rows), int((measure.failed + before.failed)[rows].sum())
    else:
        measure = evidence.measures[gate.metric].counting_failures(at_low_end=wants_more)
        estimate, failures = measure.estimate(rows), int(measure.failed[rows].sum())
    if estimate is None:
        return _closed(gate, f"{gate.metric} applies to none of these cases" + " in both runs" * gate.paired)
    if not math.isfinite(estimate.value):
        return _closed(gate, f"{gate.metric} is not finite")
    if evidence.stop:
        result = _as_recorded(gate, estimate, evidence.stop, len(evidence.benchmark.examples))
    else:
        result = _compare(gate, gate.bound, estimate) if gate.bound else _test_drop(gate, estimate, evidence, rows)
    if failures:
        return replace(result, reason=f"{result.reason}; failed requests ({failures}) count at their worst")
    return result


def _as_recorded(gate: Gate, estimate: Estimate, stop: EarlyStop, planned: int) -> GateResult:
    reason = (
        f"decided after {stop.used[gate.benchmark]:,} of {planned:,} examples, at a risk of {stop.risk * 100:g}%; "
        f"{'the change' if gate.paired else gate.metric} is {estimate.value:.4f} on that part"
    )
    return GateResult(gate=gate.text, value=estimate.value, passed=bool(stop.decisions[gate.text]), reason=reason)


def _compare(gate: Gate, bound: Bound, estimate: Estimate) -> GateResult:
    value: float = getattr(estimate, bound.end)
    passed = bound.admits(value)
    subject = _END_NAMES[bound.end] + ("the change" if gate.paired else gate.metric)
    reason = f"{subject} is {_enough_digits(value, bound)}"
    if not passed:
        reason += f", which is not {bound.operator} {bound.threshold:.12g}"
        if bound.end != "value" and bound.admits(estimate.value):
            reason += (
                f". The value itself, {_enough_digits(estimate.value, bound)}, would pass: "
                f"there are too few examples ({estimate.n}) to show it"
            )
    return GateResult(gate=gate.text, value=value, passed=passed, reason=reason)


def _test_drop(gate: Gate, change: Estimate, evidence: Evidence, rows: Rows) -> GateResult:
    """`decide` gives the verdict, once it has every p-value."""
    measure, before = evidence.matched.pair(gate.metric)
    if not len(rows := measure.shared_rows(before, rows)):
        return _closed(gate, f"{gate.metric} applies to none of the rollouts that both runs have")
    p_value = measure.drop_p_value(before, rows)
    if not math.isfinite(p_value):
        return _closed(gate, f"{gate.metric} is not finite")
    reason = f"the change is {change.value:+.4f} ({change.low:+.4f} to {change.high:+.4f}) on {change.n} examples"
    if evidence.matched is not evidence:
        reason += "; the test takes only each example's first rollouts, as many as both runs have"
    clusters = len(np.unique(measure.clusters[rows]))
    if 0.5**clusters > _ALPHA:
        reason += f"; {clusters} independent examples are too few to show any drop"
    return GateResult(gate=gate.text, value=change.value, passed=False, reason=reason, p_value=p_value)


def _closed(gate: Gate, cause: str) -> GateResult:
    return GateResult(gate=gate.text, value=None, passed=False, reason=f"cannot be judged: {cause}")


def _enough_digits(value: float, bound: Bound) -> str:
    """The shortest spelling from four decimals up that falls on the same side of the bound as the value."""
    spellings = (f"{value:.{digits}f}" for digits in range(4, 12))
    return next((text for text in spellings if bound.admits(float(text)) == bound.admits(value)), repr(value))
