"""Figures on the serving stack, which need no targets: times, and answers that differ from the baseline's."""

import json
import math
from collections.abc import Collection, Sequence

import numpy as np

from cutscore.runs.records import CaseKey, PlannedBenchmark, Result, Transcript
from cutscore.runs.run import Run
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.measures import Measure, cluster_numbers
from cutscore.verdict.metric_kinds import LATENCIES, Kind, case_value, kind_of
from cutscore.verdict.summary import Latency


def percentile(seconds: Sequence[float], metric: str) -> float:
    """The percentile that the metric names. It goes by nearest rank, so it is a time that some case took."""
    return sorted(seconds)[math.ceil(len(seconds) * LATENCIES[metric]) - 1]


def latencies_of(evidence: Evidence) -> dict[str, Latency]:
    """The percentiles of latency and of the time to the first token, over the scored cases that recorded them."""

    def recorded(results: Sequence[Result], metric: str) -> list[float]:
        values = (case_value(evidence.benchmark, result, metric) for result in results)
        return [value for value in values if value is not None]

    figures = {}
    for metric in LATENCIES:
        if kind_of(evidence.benchmark, metric) is Kind.LATENCY and (own := recorded(evidence.results, metric)):
            now, before = (recorded(results, metric) for results in evidence.cases_in(evidence.paired_rows(metric)))
            baseline = percentile(before, metric) if now and before and not evidence.unequal_load else None
            delta = None if baseline is None else percentile(now, metric) - baseline
            figures[metric] = Latency(value=percentile(own, metric), baseline=baseline, delta=delta)
    return figures


def changed_answers(benchmark: PlannedBenchmark, run: Run, baseline: Run, paired: Collection[str]) -> Measure:
    """Whether each paired example's first rollout differs from the baseline's."""
    changed, scored, failed = np.zeros((3, len(benchmark.examples)))
    for row, example in enumerate(benchmark.examples):
        key = CaseKey(benchmark.name, example.id, 0)
        if example.id not in paired or key not in run.results or key not in baseline.results:
            continue
        if run.results[key].error is not None or baseline.results[key].error is not None:
            failed[row] = 1
        else:
            scored[row], changed[row] = 1, answers_differ(run.transcript(key), baseline.transcript(key))
    return Measure(
        sums=changed[:, np.newaxis],
        scored=scored,
        failed=failed,
        clusters=cluster_numbers(benchmark),
        bounds=(0.0, 1.0),
    )


def answers_differ(now: Transcript, before: Transcript) -> bool:
    """Whether two responses to one example made other tool calls, or gave other answers; or else other texts."""
    if _calls(now) != _calls(before):
        return True
    if now.answer is None or before.answer is None:
        return (now.response and now.response.text) != (before.response and before.response.text)
    return _as_json(now.answer) != _as_json(before.answer)


def _calls(transcript: Transcript) -> list[str]:
    """The response's tool calls without their ids and order, which vary between equal runs."""
    calls = transcript.response.tool_calls if transcript.response else ()
    return sorted(_as_json([call.name, call.arguments]) for call in calls)


def _as_json(answer: object) -> str:
    """One spelling for equal values: 1 is 1.0, and is not true."""
    plain = json.loads(json.dumps(answer), parse_float=lambda text: int(x) if (x := float(text)).is_integer() else x)
    return json.dumps(plain, sort_keys=True)
