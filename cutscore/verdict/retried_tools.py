"""Keeps retries from hiding malformed tool calls.

Some servers answer a malformed call with status 500, in words that we may not know, and a retry then brings a good
call. The reported score is the retry's. But where that happens often it is no outage, and gates count the first try.
"""

from dataclasses import replace

from cutscore.runs.records import PlannedBenchmark, Result
from cutscore.verdict.evidence import Evidence

_MOST_EXCUSED = 0.1


def for_gates(evidence: Evidence) -> Evidence:
    """The evidence, with the cases that were retried as failed requests if they are over a tenth of all."""
    retried = sum(result.retried_tool_failure for result in evidence.results)
    if retried <= _MOST_EXCUSED * len(evidence.results):
        return evidence
    caveat = (
        f"in {retried} of {len(evidence.results)} cases a request with tools met a status 500 or a broken stream, as a "
        "malformed call does, so those count as failed requests (--eval-trust-server counts their retries)"
    )
    results = [replace(each, error="retried") if each.retried_tool_failure else each for each in evidence.results]
    earlier = evidence.baseline_results and [_as_wrong(each, evidence.benchmark) for each in evidence.baseline_results]
    return replace(evidence, results=results, baseline_results=earlier, caveats=[caveat])


def _as_wrong(result: Result, benchmark: PlannedBenchmark) -> Result:
    """The baseline's own such cases score their lowest too, or an unchanged model would seem to have got worse."""
    if not result.retried_tool_failure:
        return result
    lowest = {name: metric.range[0] for name, metric in benchmark.metrics.items()}
    metrics = {name: lowest.get(name, value) for name, value in result.metrics.items()}
    return replace(result, reward=lowest["reward"], metrics=metrics)
