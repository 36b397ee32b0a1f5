"""Decides each gate. Whatever is missing or not finite fails it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutscore.core.grading import TOLERANCE
from cutscore.core.plurals import counted
from cutscore.runs.records import Result
from cutscore.stats.intervals import Estimate
from cutscore.stats.significance import ALPHA, DropTest, can_be_significant, holm
from cutscore.verdict.broken import decide_broken
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.gates import Bound, Gate
from cutscore.verdict.labelled import Labelled
from cutscore.verdict.measures import Measure, Rows
from cutscore.verdict.metric_kinds import TTFTS, Kind, case_value, kind_of, range_of
from cutscore.verdict.pooling import is_too_large_to_pass, pooled_change
from cutscore.verdict.retried_tools import for_gates
from cutscore.verdict.serving import percentile
from cutscore.verdict.summary import NOTABLE_FLIP_CHANCE, GateResult

TOO_FEW = "too few examples"
"""Leads the reason of a `no_drop` or `no_rise` gate whose test found nothing, yet leaves a large loss open."""
_FEWEST_LABELS = 30
_MOST_ROLLOUTS_ADVISED = 100
_END_NAMES = {
    "value": "",
    "low": "the lower end of the 95% interval of ",
    "high": "the upper end of the 95% interval of ",
}


class _UndecidableError(Exception):
    """A gate lacks its evidence, and so fails. The text is the cause."""


@dataclass(frozen=True, kw_only=True)
class _TestedGate:
    """A `no_drop` or `no_rise` gate, whose verdict waits for the p-values of the run's others."""

    gate: Gate
    change: Estimate
    loss: DropTest
    gain: DropTest
    bounds: tuple[float, float]
    """The metric's range."""
    figures: str
    caveats: Sequence[str]
    too_few: bool
    """Whether the loss is too large to pass, although the examples are too few to test it."""

    def result(self, corrected_p: float, family: int) -> GateResult:
        loss, worsened, improved = ("drop", "fell", "rose") if self.gate.wants_more else ("rise", "rose", "fell")
        metric = "the mean of them all" if self.gate.members else self.gate.metric
        correction = f", {corrected_p:.2g} corrected for {family} gates" if family > 1 else ""
        chance = f", one-sided p = {self.loss.p_value:.2g}{correction}"
        passed = corrected_p > ALPHA and not self.too_few
        if corrected_p <= ALPHA:
            finding = f"{metric} {worsened} by more than chance"
        elif not passed:
            finding = f"{TOO_FEW} to tell whether a {loss} of over a quarter of the range is chance"
        elif self.gain.p_value <= ALPHA:
            finding, chance = f"{metric} {improved} by more than chance", f", one-sided p = {self.gain.p_value:.2g}"
        else:
            finding = self._nothing_found(metric, loss)
            chance = chance if self.loss.drop > TOLERANCE else ""
        return GateResult(
            gate=self.gate.text,
            value=self.change.value,
            passed=passed,
            reason="; ".join([f"{finding}: {self.figures}{chance}", *self.caveats]),
            p_value=self.loss.p_value,
        )

    def _nothing_found(self, metric: str, loss: str) -> str:
        """Says so, with the largest loss within the change's interval. One of over a quarter of the range leads."""
        most, width = -self.change.low if self.gate.wants_more else self.change.high, self.bounds[1] - self.bounds[0]
        found, is_share = f"{metric} shows no {loss} beyond chance", self.bounds == (0, 1)
        if most <= 0:
            return found
        if most > 0.99 * width:
            return f"{TOO_FEW} to rule out a {loss} of any size, though {found}"
        size = most * 100 if is_share else most
        scale = 10 ** max(0, (not is_share) - math.floor(math.log10(size)))
        size = math.ceil(round(size * scale, 6)) / scale
        unit = "" if not is_share else " point" if size == 1 else " points"
        if most > width / 4:
            return f"{TOO_FEW} to rule out a {loss} of {size:g}{unit}, though {found}"
        return f"{found}, and no {loss} of more than {size:g}{unit}"


def decide(gates: Sequence[Gate], evidence: Mapping[str, Evidence], unpairable: Mapping[str, str]) -> list[GateResult]:
    """Each gate's result, in order. `evidence` is by benchmark, and `unpairable` says why some gates must fail."""
    evidence = {name: for_gates(each) for name, each in evidence.items()}
    outcomes: dict[str, GateResult | _TestedGate] = {}
    for gate in gates:
        try:
            if gate.text in unpairable:
                raise _UndecidableError(unpairable[gate.text])
            if gate.members:  # one that could not be decided has failed by itself
                members = [each for each in gate.members if isinstance(outcomes.get(each.text), _TestedGate)]
                outcomes[gate.text] = _test_together(gate, members, evidence)
            else:
                outcomes[gate.text] = _decide(gate, evidence.get(gate.benchmark))
        except _UndecidableError as cause:
            reason = f"cannot be decided: {cause}"
            outcomes[gate.text] = GateResult(gate=gate.text, value=None, passed=False, reason=reason)
    tested = [each for each in outcomes.values() if isinstance(each, _TestedGate)]
    # A test on so few examples that it can never fire raises no false alarm, so the others need not pay for it.
    family = [each for each in tested if can_be_significant(each.loss.clusters)]
    results = {each.gate.text: each.result(each.loss.p_value, 1) for each in tested}
    for each, corrected_p in zip(family, holm([each.loss.p_value for each in family]), strict=True):
        results[each.gate.text] = each.result(corrected_p, len(family))
    return [results[text] if isinstance(each, _TestedGate) else each for text, each in outcomes.items()]


def _test_together(gate: Gate, members: Sequence[Gate], evidence: Mapping[str, Evidence]) -> _TestedGate:
    if not members:
        raise _UndecidableError("none of the gates that it joins could be")
    change, loss, gain = pooled_change([(evidence[each.benchmark], each.metric) for each in members])
    too_few = False
    if excused := [(evidence[each.benchmark], each.metric) for each in members if each.excuses_few]:
        _, their_loss, _ = pooled_change(excused)
        too_few = is_too_large_to_pass(their_loss, excused)
    return _TestedGate(
        gate=gate,
        change=change,
        loss=loss,
        gain=gain,
        bounds=(0, 1),
        figures=f"{_change_in_words(change)} over {counted(len(members), 'gate')}",
        caveats=(),
        too_few=too_few,
    )


def _decide(gate: Gate, evidence: Evidence | None) -> GateResult | _TestedGate:
    if evidence is None:
        raise _UndecidableError(f"no case of {gate.benchmark} ran: --lf or an error in collection left it out")
    if evidence.why_incomplete:
        raise _UndecidableError(evidence.why_incomplete)
    kind = kind_of(evidence.benchmark, gate.metric)
    rows = covered = np.flatnonzero([gate.covers(example) for example in evidence.benchmark.examples])
    if gate.compares_runs(evidence.benchmark):
        if evidence.baseline_results is None:
            raise _UndecidableError("the run's folder has no copy of its baseline; give --eval-baseline")
        rows = np.intersect1d(covered, evidence.paired_rows(gate.metric))
    if kind is Kind.BROKEN:
        return decide_broken(gate, evidence.benchmark, evidence.fates)
    if kind is Kind.TOKENS:
        _check_tokens(gate, evidence, rows)
    estimate, caveats = (_latency if kind is Kind.LATENCY else _estimate)(gate, evidence, rows)
    caveats += evidence.caveats
    if estimate is None:
        where = " in both runs" if gate.paired else ""
        raise _UndecidableError(f"{gate.metric} applies to none of these cases{where}")
    if not math.isfinite(estimate.value):
        raise _UndecidableError(f"{gate.metric} is not finite")
    part = f" on {estimate.n:,} of {len(covered):,} examples" if estimate.n < len(covered) else ""
    if not gate.bound:
        return _test_change(gate, estimate, evidence, rows, part or f" on {counted(estimate.n, 'example')}", caveats)
    result = _compare(gate, gate.bound, estimate, part)
    if kind is Kind.MEAN and gate.bound.end == "value" and not gate.paired:
        measure = evidence.for_threshold(gate.metric, wants_more=gate.wants_more)
        result = _with_flip_chance(result, gate.bound, estimate.value, measure, rows)
    return replace(result, reason="; ".join([result.reason, *caveats]))


def _estimate(gate: Gate, evidence: Evidence, rows: Rows) -> tuple[Estimate | None, list[str]]:
    if gate.paired:
        measure, before = evidence.pair(gate.metric, wants_more=gate.wants_more)
        estimate = measure.change(before, rows)
        gaps = {_errors(evidence): int((measure.failed + before.failed)[rows].sum())}
    else:
        measure = evidence.for_threshold(gate.metric, wants_more=gate.wants_more)
        estimate = measure.estimate(rows)
        gaps = {
            _errors(evidence): int(evidence.measures[gate.metric].failed[rows].sum()),
            "cases that failed an assert before recording it": int(evidence.unrecorded(gate.metric)[rows].sum()),
        }
    if isinstance(measure, Labelled):
        gaps["skipped labels"] = measure.skipped(rows)
        judged = int(np.count_nonzero(measure.scored[rows]))
        if (labelled := measure.labelled(rows)) < min(_FEWEST_LABELS, judged) or not labelled:
            raise _UndecidableError(
                f"the sheet labels {labelled:,} of these {judged:,} examples, and a gate needs {_FEWEST_LABELS}, or all"
            )
    return estimate, [f"{what} ({count}) count at their worst" for what, count in gaps.items() if count]


def _errors(evidence: Evidence) -> str:
    return "errors" if evidence.benchmark.is_ordinary_test else "failed requests"


def _check_tokens(gate: Gate, evidence: Evidence, rows: Rows) -> None:
    """Fail the gate unless each case has a count. Tokens have no worst value to stand in for a missing one."""
    now, before = evidence.cases_in(rows)
    for whose, results in {"": now, " of the baseline": before if gate.paired else []}.items():
        if unknown := sum(case_value(evidence.benchmark, result, gate.metric) is None for result in results):
            raise _UndecidableError(f"{unknown} of {len(results)} cases{whose} failed or recorded no usage")


def _latency(gate: Gate, evidence: Evidence, rows: Rows) -> tuple[Estimate | None, list[str]]:
    def figure(results: Sequence[Result], if_failed: float | None, whose: str) -> float:
        seconds = [case_value(evidence.benchmark, r, gate.metric) if r.error is None else if_failed for r in results]
        if unknown := seconds.count(None):
            what = "time to the first token" if gate.metric in TTFTS else "latency"
            raise _UndecidableError(f"{unknown} of {len(results)} cases{whose} recorded no {what}")
        return percentile([each for each in seconds if each is not None], gate.metric)

    if not len(rows):
        return None, []
    if gate.paired and evidence.unequal_load:
        raise _UndecidableError(f"{evidence.unequal_load}. Give both runs one --eval-concurrency")
    (now, before), (timeout, earlier_timeout) = evidence.cases_in(rows), evidence.timeouts
    value, caveats = figure(now, timeout, ""), []
    if failures := sum(result.error is not None for result in now):
        caveats.append(f"{_errors(evidence)} ({failures}) count as the timeout")
    if gate.paired:
        # Timeouts in the baseline would make this run look quick.
        value -= figure(before, earlier_timeout if gate.wants_more else 0.0, " of the baseline")
        if failures := sum(result.error is not None for result in before):
            caveats.append(f"the baseline's {_errors(evidence)} ({failures}) count against this run")
    return Estimate(value, math.nan, math.nan, len(rows)), caveats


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


def _with_flip_chance(result: GateResult, bound: Bound, value: float, measure: Measure, rows: Rows) -> GateResult:
    if not (noise := measure.rerun_noise(rows)):
        return result
    (low, high), margin = measure.bounds, abs(value - bound.edge)
    chance = round(float(noise.flip_chance(margin)), 4) if low < bound.edge < high else 0.0
    if chance < NOTABLE_FLIP_CHANCE:
        return replace(result, flip_chance=chance)
    safe = noise.safe_margin(NOTABLE_FLIP_CHANCE)
    # The noise shrinks with the square root of the rollouts.
    rollouts = math.ceil((measure.scored + measure.failed)[rows].max() * (safe / max(margin, TOLERANCE)) ** 2)
    scale = 10 ** max(2, 1 - math.floor(math.log10(safe)))
    threshold = (math.floor((value - safe) * scale) if bound.is_floor else math.ceil((value + safe) * scale)) / scale
    return replace(
        result,
        flip_chance=chance,
        settling_rollouts=rollouts if rollouts <= _MOST_ROLLOUTS_ADVISED else None,
        settling_threshold=threshold if low < threshold < high else None,
    )


def _test_change(
    gate: Gate, change: Estimate, evidence: Evidence, rows: Rows, part: str, caveats: Sequence[str]
) -> _TestedGate:
    loss, gain = (
        evidence.test_change(gate.metric, rows, change.value, wants_more=gate.wants_more, gain=is_gain)
        for is_gain in (False, True)
    )
    if not (loss and gain):
        raise _UndecidableError(f"{gate.metric} applies to none of the rollouts that both runs have")
    if not math.isfinite(loss.p_value):
        raise _UndecidableError(f"{gate.metric} is not finite")
    too_few = loss.fails_anyway
    if gate.metric == "reward" and gate.wants_more and not gate.slice:
        too_few = is_too_large_to_pass(loss, [(evidence, gate.metric)])
    details = []
    if evidence.matched is not evidence:
        details.append("the test takes only each example's first rollouts, as many as both runs have")
    if not can_be_significant(loss.clusters):
        details.append(f"no change can be told from chance on {counted(loss.clusters, 'independent example')}")
    return _TestedGate(
        gate=gate,
        change=change,
        loss=loss,
        gain=gain,
        bounds=range_of(evidence.benchmark, gate.metric),
        figures=_change_in_words(change) + part,
        caveats=[*details, *caveats],
        too_few=too_few and not gate.excuses_few,
    )


def _change_in_words(change: Estimate) -> str:
    return f"the change is {change.value:+.4f} (95% interval {change.low:+.4f} to {change.high:+.4f})"


def _enough_digits(value: float, bound: Bound) -> str:
    """The shortest spelling from four decimals up that falls on the same side of the bound as the value."""
    spellings = (f"{value:.{digits}f}" for digits in range(4, 12))
    return next((text for text in spellings if bound.admits(float(text)) == bound.admits(value)), repr(value))
