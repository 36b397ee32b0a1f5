"""What is not the same in several runs, and so may explain a gap between their scores."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted
from cutscore.reports.compare.contrasts import scored_otherwise
from cutscore.reports.wording import NAME_LIMIT, counts, setting
from cutscore.runs.records import PlannedBenchmark
from cutscore.runs.run import Run
from cutscore.verdict.summary import BenchmarkSummary, Summary

LabelledRuns = Sequence[tuple[str, Summary, Run]]


def benchmark_names(runs: LabelledRuns) -> list[str]:
    return list(dict.fromkeys(name for _, summary, _ in runs for name in summary.benchmarks))


def differences(runs: LabelledRuns) -> Iterator[str]:
    """One sentence each. Runs go by their number, from 1, since labels may be long or the same."""
    summaries = {number: summary for number, (_, summary, _) in enumerate(runs, 1)}
    yield from _unequal("", {n: {"model": each.model, "rollouts": each.rollouts} for n, each in summaries.items()})
    yield from _unequal("sampling ", {number: summary.sampling for number, summary in summaries.items()})
    yield from _unequal("", {number: {"judge": summary.judge} for number, summary in summaries.items()})
    loads = {n: {"concurrency": run.plan.concurrency} for n, (_, _, run) in enumerate(runs, 1) if run.plan.concurrency}
    yield from (f"{text}. That affects latency" for text in _unequal("", loads))
    for number, summary in summaries.items():
        if summary.shard:
            yield f"#{number} is only shard {summary.shard} of a run"
        if runs[number - 1][2].plan.scoring < max(run.plan.scoring for _, _, run in runs):
            yield f"#{number} predates corrections to cutscore's scoring; --eval-responses scores it again"
        if not summary.complete:
            yield f"#{number} is incomplete"
    for name in benchmark_names(runs):
        held = {number: summary.benchmarks[name] for number, summary in summaries.items() if name in summary.benchmarks}
        if absent := [number for number in summaries if number not in held]:
            yield f"{name} is not in {_numbers(absent)}"
        yield from _of_scores(name, held)
        yield from _of_examples(name, {number: runs[number - 1][2].plan.benchmarks[name] for number in held})


def _of_scores(name: str, held: Mapping[int, BenchmarkSummary]) -> Iterator[str]:
    yield from _unequal(f"{name} argument ", {number: benchmark.args for number, benchmark in held.items()})
    for signatures in _unequal(
        f"{name} ", {number: {"scoring rules": each.signature} for number, each in held.items()}
    ):
        yield f"{signatures}. These scores do not measure the same thing"
    for number, benchmark in held.items():
        if benchmark.scored < benchmark.cases:
            yield f"{name} in #{number}: {counts(benchmark)}"


def _of_examples(name: str, plans: Mapping[int, PlannedBenchmark]) -> Iterator[str]:
    """Examples are compared with the first run's, and prompts with those of the first run that shares an example."""
    prompts = {n: {(each.id, each.digest): each.prompt_digest for each in plan.examples} for n, plan in plans.items()}
    first = min(prompts)
    for number, own in prompts.items():
        if own.keys() != prompts[first].keys():
            common = len(own.keys() & prompts[first].keys())
            sizes = f"#{first} has {len(prompts[first]):,} and #{number} has {len(own):,}"
            yield f"{name} examples: {sizes}, with {common:,} in common"
        peer = next((other for other in prompts if own.keys() & prompts[other].keys()), number)
        if reworded := sum(prompts[peer].get(example, prompt) != prompt for example, prompt in own.items()):
            yield f"{name} prompts: #{number} words {counted(reworded, 'example')} differently from #{peer}"
        if rescored := scored_otherwise(plans[number], plans[peer]):
            yield (
                f"{name} scoring: #{number} scored {counted(rescored, 'example')} by other code or from other cells "
                f"than #{peer}; --eval-responses scores a run again"
            )


def _unequal(prefix: str, settings: Mapping[int, Mapping[str, Any]]) -> Iterator[str]:
    for key in dict.fromkeys(key for values in settings.values() for key in values):
        holders = defaultdict(list)
        for number, values in settings.items():
            holders[json.dumps(values.get(key), sort_keys=True)].append(number)
        if len(holders) > 1:
            found = [f"{_shown(settings[numbers[0]].get(key))} in {_numbers(numbers)}" for numbers in holders.values()]
            yield f"{prefix}{key}: {'; '.join(found)}"


def _shown(value: Any) -> str:
    return "not set" if value is None else one_line(setting(value), 2 * NAME_LIMIT)


def _numbers(numbers: Sequence[int]) -> str:
    return ", ".join(f"#{number}" for number in numbers)
