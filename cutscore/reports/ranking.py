"""Cases paired with the baseline's, in the order that explains a verdict: those that fell most, then the lowest."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from heapq import nlargest
from itertools import zip_longest
from statistics import fmean
from typing import NamedTuple

from cutscore.core.criteria import EVEN
from cutscore.core.escaping import one_line
from cutscore.core.grading import TOLERANCE
from cutscore.reports.rows import share_of
from cutscore.reports.wording import number
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import Result
from cutscore.runs.run import Run
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.metric_kinds import CORRECTED, Kind, case_value, kind_of, range_of
from cutscore.verdict.summary import GateResult

_MOST_CULPRITS = 3


class RankedCase(NamedTuple):
    """A case beside the baseline's."""

    rank: tuple[float, float, bool, bool, int]
    """Lowest first. It compares across benchmarks."""
    result: Result
    share: float
    """Of the reward's range; 0 for an error."""
    before: Result | None
    """The baseline's case on this example, if they pair: the same rollout, unless another shows the change."""
    change: float | None
    """Of the example's mean reward, since two runs' rollouts do not pair. None in a rollout with no part in it."""
    lost: bool = False
    """Whether the judge preferred the baseline's response on some criterion."""

    @property
    def is_worse(self) -> bool:
        return self.change is not None and self.change < 0

    @property
    def is_better(self) -> bool:
        return self.change is not None and self.change > 0

    @property
    def imperfect(self) -> bool:
        return self.result.reward is not None and self.share < 1 - TOLERANCE


class Culprit(NamedTuple):
    """An example that helped to fail a gate."""

    harm: float
    result: Result
    label: str


def culprits(gate: GateResult, run: Run, baseline: Run | None) -> list[Culprit]:
    """The few examples that did most to fail a gate, each by the mean of its rollouts."""
    parsed = parse_gate(gate.gate)
    if gate.value is None or not (benchmark := run.plan.benchmarks.get(parsed.benchmark)):
        return []
    if gate.examples:
        results = {result.id: result for result in run.results_of(benchmark.name) if result.error is None}
        return [Culprit(1, results[id_], one_line(id_, 60)) for id_ in list(gate.examples)[:_MOST_CULPRITS]]
    metric, sign = parsed.metric, 1 if parsed.wants_more else -1
    if (kind := kind_of(benchmark, metric)) in (Kind.SET, Kind.PASSING):
        metric, sign = "reward", 1
    elif kind is Kind.LABELLED:
        metric = metric.removesuffix(CORRECTED)
    covered = {example.id for example in benchmark.examples if parsed.covers(example)}
    if parsed.paired and baseline:
        covered &= paired_ids(run.plan, baseline.plan, benchmark.name, metric)
    declared = benchmark.metrics.get(metric)
    best = declared.range[sign > 0] if declared else 0.0

    def values_in(source: Run) -> dict[str, list[tuple[float, Result]]]:
        by_example = defaultdict(list)
        for result in source.results_of(benchmark.name):
            if result.id in covered and (value := case_value(benchmark, result, metric)) is not None:
                by_example[result.id].append((value, result))
        return by_example

    ours = values_in(run)
    if not parsed.paired:
        before = dict.fromkeys(ours, best)
    elif metric in benchmark.versus:  # whatever the baseline scored against its own baseline
        before = dict.fromkeys(ours, EVEN)
    else:
        theirs = values_in(baseline) if baseline else {}
        before = {id_: fmean(value for value, _ in rollouts) for id_, rollouts in theirs.items()}
    found = []
    for id_, rollouts in ours.items():
        now = fmean(value for value, _ in rollouts)
        if (harm := sign * (before.get(id_, now) - now)) > TOLERANCE:
            _, worst = min(rollouts, key=lambda rollout: sign * rollout[0])
            figures = f"{number(before[id_])} to {number(now)}" if parsed.paired else number(now)
            found.append(Culprit(harm, worst, f"{one_line(id_, 60)} ({figures})"))
    return nlargest(_MOST_CULPRITS, found, key=lambda culprit: culprit.harm)


def ranked_cases(run: Run, baseline: Run | None) -> list[RankedCase]:
    """All cases, the worst first. Benchmarks take turns, so that a report which is cut has the worst of each."""
    rankings = [sorted(cases_of(name, run, baseline)) for name in run.plan.benchmarks]
    return [case for turn in zip_longest(*rankings) for case in turn if case]


def cases_of(name: str, run: Run, baseline: Run | None, only: str | None = None) -> Iterator[RankedCase]:
    """The benchmark's cases, each beside the baseline's, in the plan's order."""
    low, high = bounds = range_of(run.plan.benchmarks[name], "reward")
    results = [result for result in run.results_of(name) if only in (None, result.id)]
    versus = run.plan.benchmarks[name].versus
    earlier: Mapping[str, list[Result]] = {}
    if baseline and name in baseline.plan.benchmarks:
        earlier = _scored_by_example(baseline.results_of(name), paired_ids(run.plan, baseline.plan, name, "reward"))
    now = _scored_by_example(results, earlier)
    for position, result in enumerate(results):
        before = change = None
        if rollouts := earlier.get(result.id):
            before = next((each for each in rollouts if each.rollout == result.rollout), rollouts[0])
        if before and rollouts and result.reward is not None:
            usual = _mean_reward(rollouts)
            mean_change = _mean_reward(now[result.id]) - usual
            sign = (mean_change > TOLERANCE) - (mean_change < -TOLERANCE)
            if sign * (result.reward - usual) > TOLERANCE:
                change = mean_change
                showing = (each for each in (before, *rollouts) if sign * (result.reward - (each.reward or 0.0)) > 0)
                before = next(showing)
        share = 0.0 if result.reward is None else share_of(result.reward, bounds)
        drop = min(change or 0.0, 0.0) / (high - low)
        lost = any(result.metrics.get(criterion) == 0 for criterion in versus)
        yield RankedCase((drop, share, result.reward is None, not lost, position), result, share, before, change, lost)


def _scored_by_example(results: Iterable[Result], ids: Container[str]) -> Mapping[str, list[Result]]:
    examples = defaultdict(list)
    for result in results:
        if result.reward is not None and result.id in ids:
            examples[result.id].append(result)
    return dict(examples)


def _mean_reward(rollouts: list[Result]) -> float:
    return sum(result.reward or 0.0 for result in rollouts) / len(rollouts)
