"""One benchmark's figures, as the summary holds them. They cover the scored cases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from cutscore.core.grading import TOLERANCE
from cutscore.runs.matching import Pairing
from cutscore.runs.records import Result
from cutscore.stats.intervals import Estimate
from cutscore.stats.significance import ALPHA
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.measures import Measure, Rows, slices_of
from cutscore.verdict.summary import BenchmarkSummary, Estimates, Figures, Flips, Spent


def summarize(evidence: Evidence, cases: int, usage: Spent, pairing: Pairing | None) -> BenchmarkSummary:
    """The benchmark's part of the summary. `cases` is how many were planned."""
    benchmark, results = evidence.benchmark, evidence.results
    now, before = evidence.measures, evidence.baseline_measures
    scored = [result for result in results if result.error is None]
    own = _figures(evidence, now, lambda _, measure, rows: measure.estimate(rows))
    baseline = delta = flips = paired = unpaired = None
    if before:
        baseline = _figures(evidence, before, lambda name, old, rows: old.estimate(old.shared_rows(now[name], rows)))
        delta = _figures(evidence, before, lambda name, old, rows: now[name].change(old, rows))
        paired, unpaired = _paired_and_unpaired(evidence, before)
        signs = Counter(now["reward"].signs_of_change(before["reward"]))
        flips = Flips(worse=signs[-1], better=signs[1], same=signs[0])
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
        pairing=pairing,
        flips=flips,
        paired=paired,
        unpaired=unpaired,
        improved=_has_improved(evidence),
        unstable=len(unstable_ids(results)),
        broken=list(evidence.fates.broken),
        flaky=evidence.fates.flaky,
        fixed=evidence.fates.fixed,
        rechecks=sum(len(result.rechecks) for result in results),
        why_part=benchmark.why_part,
    )


def unstable_ids(results: Iterable[Result]) -> list[str]:
    """The examples of one benchmark whose rollouts gave different rewards, those that differ most first."""
    rewards = defaultdict(list)
    for result in results:
        if result.reward is not None:
            rewards[result.id].append(result.reward)
    spreads = {id_: max(each) - min(each) for id_, each in rewards.items()}
    return sorted((id_ for id_, spread in spreads.items() if spread > TOLERANCE), key=lambda id_: -spreads[id_])


def _has_improved(evidence: Evidence) -> bool:
    """Whether the reward rose by more than chance, by the test of `no_drop`. Failed requests count against it."""
    if not evidence.baseline_measures or evidence.why_incomplete:
        return False
    (now, before), rows = evidence.pair("reward"), evidence.paired_rows("reward")
    if not (change := now.change(before, rows)) or change.value <= 0:
        return False
    test = evidence.test_change("reward", rows, change.value, wants_more=True, gain=True)
    return bool(test and test.p_value <= ALPHA)


def _paired_and_unpaired(evidence: Evidence, before: Mapping[str, Measure]) -> tuple[Figures | None, Figures | None]:
    """This run's figures in two parts, for each metric and slice of which the baseline covers only a part."""
    now = evidence.measures

    def part(name: str, old: Measure, rows: Rows, *, pairs: bool) -> Estimate | None:
        shared = now[name].shared_rows(old, rows)
        rest = np.setdiff1d(now[name].shared_rows(now[name], rows), shared)
        return now[name].estimate(shared if pairs else rest) if len(shared) and len(rest) else None

    every = np.arange(len(evidence.benchmark.examples))
    if not (split := {name: old for name, old in before.items() if part(name, old, every, pairs=False)}):
        return None, None
    return _figures(evidence, split, partial(part, pairs=True)), _figures(evidence, split, partial(part, pairs=False))


def _figures(
    evidence: Evidence,
    measures: Mapping[str, Measure],
    estimate: Callable[[str, Measure, Rows], Estimate | None],
) -> Figures:
    benchmark = evidence.benchmark

    def within(rows: Rows, tag: str | None) -> Estimates:
        undefined = {name for name, metric in benchmark.set_metrics.items() if tag in metric.not_by}
        found = {name: estimate(name, measure, rows) for name, measure in measures.items() if name not in undefined}
        return {name: value for name, value in found.items() if value}

    return Figures(
        metrics=within(np.arange(len(benchmark.examples)), None),
        slices={f"{tag}={value}": within(rows, tag) for (tag, value), rows in slices_of(benchmark).items()},
    )
