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
"""No two labels are the same."""
_MOST_LISTED = 4


def benchmark_names(runs: LabelledRuns) -> list[str]:
    return list(dict.fromkeys(name for _, summary, _ in runs for name in summary.benchmarks))


def differences(runs: LabelledRuns) -> Iterator[str]:
    """A sentence for each thing in which the runs differ."""
    summaries = {label: summary for label, summary, _ in runs}
    plans = {label: run.plan for label, _, run in runs}
    yield from _unequal("", {n: {"model": each.model, "rollouts": each.rollouts} for n, each in summaries.items()})
    yield from _unequal("sampling ", {label: summary.sampling for label, summary in summaries.items()})
    yield from _unequal("", {label: {"judge": summary.judge} for label, summary in summaries.items()})
    loads = {label: {"concurrency": plan.concurrency} for label, plan in plans.items() if plan.concurrency}
    yield from (f"{text}. That affects latency" for text in _unequal("", loads))
    for label, summary in summaries.items():
        if summary.shard:
            yield f"{label} is only shard {summary.shard} of a run"
        if plans[label].scoring < max(plan.scoring for plan in plans.values()):
            yield f"{label} predates corrections to cutscore's scoring; --eval-responses scores it again"
        if not summary.complete:
            yield f"{label} is incomplete"
    for name in benchmark_names(runs):
        held = {label: summary.benchmarks[name] for label, summary in summaries.items() if name in summary.benchmarks}
        if absent := [label for label in summaries if label not in held]:
            yield f"{name} is not in {listed(absent)}"
        yield from _of_scores(name, held)
        yield from _of_examples(name, {label: plans[label].benchmarks[name] for label in held})


def _of_scores(name: str, held: Mapping[str, BenchmarkSummary]) -> Iterator[str]:
    yield from _unequal(f"{name} argument ", {label: benchmark.args for label, benchmark in held.items()})
    for signatures in _unequal(f"{name} ", {label: {"scoring rules": each.signature} for label, each in held.items()}):
        yield f"{signatures}. These scores do not measure the same thing"
    for label, benchmark in held.items():
        if benchmark.scored < benchmark.cases:
            yield f"{name} in {label}: {counts(benchmark)}"


def _of_examples(name: str, plans: Mapping[str, PlannedBenchmark]) -> Iterator[str]:
    """How examples differ from the first run's, and prompts from those of the first run that shares an example."""
    prompts = {n: {(each.id, each.digest): each.prompt_digest for each in plan.examples} for n, plan in plans.items()}
    first = next(iter(prompts))
    for label, own in prompts.items():
        if own.keys() != prompts[first].keys():
            common = len(own.keys() & prompts[first].keys())
            sizes = f"{first} has {len(prompts[first]):,} and {label} has {len(own):,}"
            yield f"{name} examples: {sizes}, with {common:,} in common"
        peer = next((other for other in prompts if own.keys() & prompts[other].keys()), label)
        if reworded := sum(prompts[peer].get(example, prompt) != prompt for example, prompt in own.items()):
            yield f"{name} prompts: {label} words {counted(reworded, 'example')} differently from {peer}"
        if rescored := scored_otherwise(plans[label], plans[peer]):
            yield (
                f"{name} scoring: {label} scored {counted(rescored, 'example')} by other code or from other cells "
                f"than {peer}; --eval-responses scores a run again"
            )


def _unequal(prefix: str, settings: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for key in dict.fromkeys(key for values in settings.values() for key in values):
        holders = defaultdict(list)
        for label, values in settings.items():
            holders[json.dumps(values.get(key), sort_keys=True)].append(label)
        if len(holders) > 1:
            found = [f"{_shown(settings[labels[0]].get(key))} in {listed(labels)}" for labels in holders.values()]
            yield f"{prefix}{key}: {'; '.join(found)}"


def _shown(value: Any) -> str:
    return "not set" if value is None else one_line(setting(value), 2 * NAME_LIMIT)


def listed(labels: Sequence[str], last: str = ", ") -> str:
    """The first few runs by name, and a count of the rest. `last` goes before the last name."""
    if (rest := len(labels) - _MOST_LISTED) > 1:
        return f"{', '.join(labels[:_MOST_LISTED])} and {rest:,} more"
    return last.join([", ".join(labels[:-1]), labels[-1]]) if len(labels) > 1 else "".join(labels)
