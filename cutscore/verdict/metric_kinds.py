"""What a metric's name means in a benchmark. The benchmark's own metrics win over the built-in ones."""

import math
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from cutscore.core.criteria import EVEN
from cutscore.runs.records import RATES, PlannedBenchmark, Result

TOKENS = "completion_tokens"
CALLS = "calls"
CHANGED = "changed_rate"
BROKEN = "broken"
TTFTS = {"ttft_p50": 0.5, "ttft_p95": 0.95}
LATENCIES = {"latency_p50": 0.5, "latency_p95": 0.95, **TTFTS}
"""The percentiles of the time to the whole response and to its first token, each with its share of the cases."""
AGREEMENT, CORRECTED = "_agreement", "_corrected"


class Kind(Enum):
    """How a metric is computed, which decides the gates that it takes."""

    MEAN = auto()
    SET = auto()
    PASSING = auto()
    TOKENS = auto()
    LATENCY = auto()
    CHANGED = auto()
    BROKEN = auto()
    LABELLED = auto()


class Passing(NamedTuple):
    """`pass@K` or `pass^K`."""

    tries: int
    needs_all: bool

    @staticmethod
    def named(metric: str) -> "Passing | None":
        match = re.fullmatch(r"pass([@^])([1-9][0-9]{0,5})", metric)
        return Passing(int(match[2]), match[1] == "^") if match else None

    def chance(self, right: int, rollouts: int) -> float:
        """The chance of passing, over every way to choose the tries from the rollouts. That makes it unbiased."""
        ways = math.comb(rollouts, self.tries)
        if self.needs_all:
            return math.comb(right, self.tries) / ways
        return (ways - math.comb(rollouts - right, self.tries)) / ways


def labelled_criteria(benchmark: PlannedBenchmark) -> list[str]:
    """The criteria that people can label."""
    return [name for name in benchmark.criteria if name not in benchmark.versus]


def counts_of(benchmark: PlannedBenchmark) -> Sequence[str]:
    """The built-in metrics that count what a case used."""
    return (TOKENS, CALLS) if benchmark.is_ordinary_test else (TOKENS,)


def named_kinds(benchmark: PlannedBenchmark) -> dict[str, Kind]:
    """The kind of each metric that the benchmark has, but for `pass@K` and `pass^K`."""
    return {
        **dict.fromkeys(counts_of(benchmark), Kind.TOKENS),
        CHANGED: Kind.CHANGED,
        BROKEN: Kind.BROKEN,
        **dict.fromkeys(LATENCIES, Kind.LATENCY),
        **{name + suffix: Kind.LABELLED for name in labelled_criteria(benchmark) for suffix in (AGREEMENT, CORRECTED)},
        **dict.fromkeys([*benchmark.metrics, *RATES], Kind.MEAN),
        **dict.fromkeys(benchmark.set_metrics, Kind.SET),
    }


def kind_of(benchmark: PlannedBenchmark, metric: str) -> Kind | None:
    """The metric's kind, or None for a name that is no metric of the benchmark."""
    return Kind.PASSING if Passing.named(metric) else named_kinds(benchmark).get(metric)


def range_of(benchmark: PlannedBenchmark, metric: str) -> tuple[float, float]:
    """The least and the most that the metric can be."""
    if declared := benchmark.metrics.get(metric) or benchmark.set_metrics.get(metric):
        return declared.range
    if (criterion := metric.removesuffix(CORRECTED)) in benchmark.scales:
        return benchmark.metrics[criterion].range
    return (0.0, math.inf if metric in (TOKENS, CALLS, BROKEN, *LATENCIES) else 1.0)


def range_of_change(benchmark: PlannedBenchmark, metric: str) -> tuple[float, float]:
    """The least and the most that its change from a baseline can be."""
    low, high = range_of(benchmark, metric)
    return (low - EVEN, high - EVEN) if metric in benchmark.versus else (low - high, high - low)


def case_value(benchmark: PlannedBenchmark, result: Result, metric: str) -> float | None:
    """One case's own value of the metric. None if it has none, as for a metric that only a set of cases has."""
    if metric in benchmark.metrics:
        return result.reward if metric == "reward" else result.metrics.get(metric)
    if metric == "error_rate":
        return result.error is not None
    if result.error is not None:
        return None
    if metric == "unparsed_rate":
        return result.unparsed
    if metric == "truncated_rate":
        return result.truncated
    if metric == TOKENS:
        return result.usage.completion_tokens if result.usage else None
    if metric == CALLS:
        return result.call_count
    if metric in LATENCIES:
        return result.ttft if metric in TTFTS else result.latency
    return None


def source_of(metric: str) -> str:
    """The metric whose values it is computed from, and so pairs as."""
    return "reward" if Passing.named(metric) else metric
