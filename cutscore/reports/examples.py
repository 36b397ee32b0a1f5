"""An example's row in every report: its tries, beside the baseline's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cutscore.core.criteria import EVEN
from cutscore.core.escaping import one_line
from cutscore.core.grading import TOLERANCE
from cutscore.reports.rows import share_of
from cutscore.reports.wording import NAME_LIMIT, number
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import PlannedBenchmark, PlannedExample, Result
from cutscore.runs.run import Run
from cutscore.verdict.broken import has_passed
from cutscore.verdict.metric_kinds import range_of
from cutscore.verdict.summary import BenchmarkSummary, Summary

FATES = ("broken", "unconfirmed", "flaky", "fixed")
"""What can become of an example. A `BenchmarkSummary` has a list of ids under each of these names."""
VERSUS = {0: "lost", EVEN: "tied", 1: "won"}


class Example(NamedTuple):
    """One example of a run."""

    rank: tuple[bool, float, bool, float, bool, bool, int]
    """Lowest first: the broken, those that fell most, then the lowest. It compares across benchmarks."""
    planned: PlannedBenchmark
    entry: PlannedExample
    tries: Sequence[Result]
    """The worst first."""
    before: Sequence[Result]
    """The baseline's scored tries, the best first. Empty where the example does not pair."""
    change: float
    """Of its mean reward. 0 unless both runs scored it."""
    outcomes: Sequence[str]
    """All that is true of it, as the page's filter names it."""

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def title(self) -> str:
        """Its benchmark and id. A test with no parameters has one name for both."""
        return one_line(" ".join(dict.fromkeys([self.planned.name, self.id])), NAME_LIMIT)

    def scores(self) -> list[str]:
        """Its score, and any that it had in the baseline: a count of passes where tries pass or fail, else a mean."""
        tries, ends = [each for each in self.tries if each.reward is not None], range_of(self.planned, "reward")
        by_passes = self.planned.is_ordinary_test or len(self.tries) > 1 or len(self.before) > 1
        by_passes = by_passes and all(each.reward in ends for each in (*tries, *self.before))

        def score(scored: Sequence[Result], rechecks: Sequence[str] = ()) -> str:
            if not by_passes:
                return number(_mean(scored))
            passes = sum(has_passed(self.planned, each) for each in scored) + rechecks.count("passed")
            return f"{passes} of {len(scored) + len(rechecks)}"

        rechecks = [ending for each in tries for ending in each.rechecks if ending != "error"]
        return [score(tries, rechecks) if tries else "error", *([score(self.before)] if self.before else [])]


def ranked_examples(summary: Summary, run: Run, baseline: Run | None) -> list[Example]:
    """All examples, the worst first. Benchmarks take turns, so that a report which is cut has the worst of each."""
    rankings = [sorted(examples_of(name, run, baseline, each)) for name, each in summary.benchmarks.items()]
    return [example for turn in zip_longest(*rankings) for example in sorted(filter(None, turn), key=lambda e: e.rank)]


def examples_of(
    name: str, run: Run, baseline: Run | None, summary: BenchmarkSummary | None = None
) -> Iterator[Example]:
    """The benchmark's examples, in the plan's order. Without `summary`, none is marked as broken, flaky or fixed."""
    planned = run.plan.benchmarks[name]
    low, high = bounds = range_of(planned, "reward")
    fates = {id_: fate for fate in FATES for id_ in getattr(summary, fate, ())}
    earlier = {}
    if baseline and name in baseline.plan.benchmarks:
        paired = paired_ids(run.plan, baseline.plan, name, "reward")
        earlier = _by_id(each for each in baseline.results_of(name) if each.reward is not None and each.id in paired)
    results = _by_id(run.results_of(name))
    for position, entry in enumerate(each for each in planned.examples if each.id in results):
        tries, fate = results[entry.id], fates.get(entry.id)
        scored = [each for each in tries if each.reward is not None]
        before = sorted(earlier.get(entry.id, ()), key=lambda each: -(each.reward or 0.0))
        mean = _mean(scored) if scored else low
        change = mean - _mean(before) if before else 0.0
        change = change if abs(change) > TOLERANCE else 0.0
        share = share_of(mean, bounds)
        versus = {VERSUS.get(each.metrics.get(criterion, -1)) for each in scored for criterion in planned.versus}
        facts = {
            "error": len(scored) < len(tries),
            "worse": change < 0,
            "better": change > 0,
            "imperfect": bool(scored) and share < 1 - TOLERANCE,
            "perfect": share >= 1 - TOLERANCE,
        }
        outcomes = [*filter(None, [fate, *filter(facts.get, facts)]), *sorted(filter(None, versus))]
        change = change if scored else 0.0  # one that only raises is worse, but by no known amount
        drop = min(change, 0.0) / (high - low)
        rank = (fate != "broken", drop, not facts["worse"], share, not scored, "lost" not in versus, position)
        tries.sort(key=lambda each: (low if each.reward is None else each.reward, not each.failed_assert))
        yield Example(rank, planned, entry, tries, before, change, outcomes)


def having(outcome: str, examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if outcome in example.outcomes]


def _by_id(results: Iterable[Result]) -> dict[str, list[Result]]:
    examples = defaultdict(list)
    for result in results:
        examples[result.id].append(result)
    return examples


def _mean(scored: Sequence[Result]) -> float:
    return sum(result.reward or 0.0 for result in scored) / len(scored)
