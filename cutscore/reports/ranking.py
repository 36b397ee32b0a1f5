"""Cases paired with the baseline's, in the order that explains a verdict: most regressed, then worst."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from cutscore.core.grading import TOLERANCE
from cutscore.reports.rows import range_of, share_of
from cutscore.runs.records import Result
from cutscore.runs.run import Run


class RankedCase(NamedTuple):
    result: Result
    share: float
    """Of the reward's range; 0 for an error."""
    before: Result | None
    """The baseline's case on this example: the same rollout where it was scored, or else another."""
    change: float | None
    """Of the example's mean reward, since the rollouts of two runs do not pair."""
    rank: tuple[float, float, bool, int]
    """Lowest first. It compares across benchmarks."""

    @property
    def regressed(self) -> bool:
        return self.change is not None and self.change < -TOLERANCE

    @property
    def imperfect(self) -> bool:
        return self.result.reward is not None and self.share < 1 - TOLERANCE


def ranked_cases(run: Run, baseline: Run | None) -> Iterator[RankedCase]:
    """Benchmarks take turns, so that a report which stops early has the worst cases of each."""
    rankings = [sorted(_cases_of(name, run, baseline), key=lambda case: case.rank) for name in run.plan.benchmarks]
    return (case for turn in zip_longest(*rankings) for case in turn if case)


def _cases_of(name: str, run: Run, baseline: Run | None) -> Iterator[RankedCase]:
    low, high = bounds = range_of(run.plan.benchmarks[name], "reward")
    earlier = _scored_by_example(baseline, name) if baseline and name in baseline.plan.benchmarks else {}
    changes = {}
    if earlier:
        now = _scored_by_example(run, name)
        changes = {id_: _mean_reward(now[id_]) - _mean_reward(earlier[id_]) for id_ in now.keys() & earlier.keys()}
    for position, result in enumerate(run.results_of(name)):
        before = None
        if rollouts := earlier.get(result.id):
            before = rollouts.get(result.rollout) or rollouts[min(rollouts)]
        share = 0.0 if result.reward is None else share_of(result.reward, bounds)
        change = None if result.reward is None else changes.get(result.id)
        drop = change / (high - low) if change is not None and change < -TOLERANCE else 0.0
        yield RankedCase(result, share, before, change, (drop, share, result.reward is None, position))


def _scored_by_example(run: Run, name: str) -> Mapping[str, Mapping[int, Result]]:
    examples: defaultdict[str, dict[int, Result]] = defaultdict(dict)
    for result in run.results_of(name):
        if result.reward is not None:
            examples[result.id][result.rollout] = result
    return dict(examples)


def _mean_reward(rollouts: Mapping[int, Result]) -> float:
    return sum(result.reward or 0.0 for result in rollouts.values()) / len(rollouts)
