"""One benchmark's figures, as the summary holds them. They cover the scored cases."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from cutscore.runs.matching import Pairing
from cutscore.stats.intervals import Estimate
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.measures import Measure, Rows, slices_of
from cutscore.verdict.summary import BenchmarkSummary, Estimates, Figures, Flips, Spent


def summarize(evidence: Evidence, cases: int, usage: Spent, pairing: Pairing | None) -> BenchmarkSummary:
    benchmark, results, now, before = evidence.benchmark, evidence.results, evidence.measures, evidence.baseline
    scored = [result for result in results if result.error is None]
    own = _figures(evidence, now, lambda _, measure, rows: measure.estimate(rows))
    baseline = delta = flips = None
    if before:
        baseline = _figures(evidence, before, lambda name, old, rows: old.estimate(old.shared_rows(now[name], rows)))
        delta = _figures(evidence, before, lambda name, old, rows: now[name].change(old, rows))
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
