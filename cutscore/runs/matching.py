"""The one comparison of two plans: for baselines, resuming, merging, saved responses and reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutscore.runs.records import Plan, PlannedBenchmark, PlannedExample
from cutscore.stats.formulas import Formula

_EXAMPLE_PARTS = {"digest": "the content", "prompt_digest": "the prompt", "inputs_digest": "the `inputs` mapping"}


@dataclass(frozen=True, kw_only=True, slots=True)
class Pairing:
    """What became of a benchmark's examples between two plans."""

    paired: int
    new: int
    changed: int
    removed: int


def differences(plan: Plan, other: Plan) -> Iterator[str]:
    """What makes the responses and judgements of an earlier plan unfit for this one."""
    yield from setting_differences(plan, other)
    for name, benchmark in plan.benchmarks.items():
        if not (earlier := other.benchmarks.get(name)):
            continue
        for part, what in _EXAMPLE_PARTS.items():
            if changed := changed_examples(benchmark, earlier, part):
                yield f"{what} of {count_examples(changed)} of {name} differs"
        if benchmark.criteria and earlier.criteria:
            if changed := changed_examples(benchmark, earlier, "criteria"):
                yield f"a criterion of {count_examples(changed)} of {name} differs"
            if plan.judge != other.judge:
                yield _changed("the judge", plan.judge, other.judge)
            elif plan.judge_digest != other.judge_digest:
                yield "the judge's sampling, prompt or source differs"


def setting_differences(plan: Plan, other: Plan) -> Iterator[str]:
    """Those of `differences` that concern neither single examples nor the judge."""
    if plan.model != other.model:
        yield _changed("the model", plan.model, other.model)
    yield from _changed_entries("the sampling setting", plan.sampling, other.sampling)
    for name, benchmark in plan.benchmarks.items():
        if earlier := other.benchmarks.get(name):
            # An argument may be younger than the other plan. The signature and digests show if it matters.
            known = {key: value for key, value in benchmark.args.items() if key in earlier.args}
            yield from _changed_entries(f"{name}'s argument", known, earlier.args)
            if benchmark.signature != earlier.signature:
                yield _changed(f"{name}'s signature", benchmark.signature, earlier.signature)


def pairing_of(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> Pairing:
    now, before = ({example.id for example in each.examples} for each in (benchmark, earlier))
    paired = len(_pairs(benchmark, earlier))
    return Pairing(
        paired=paired,
        new=len(now - before),
        changed=len(now & before) - paired,
        removed=len(before - now - set(benchmark.other_ids)),
    )


def paired_ids(plan: Plan, other: Plan, name: str, metric: str | None = None) -> set[str]:
    """The examples that both plans have with the same input and target. Given a metric, those that it compares on."""
    benchmark, earlier = plan.benchmarks[name], other.benchmarks[name]
    if metric and lacks_metric(benchmark, earlier, metric):
        return set()
    pairs = _pairs(benchmark, earlier)

    def same_questions(now: Mapping[str, str], old: Mapping[str, str]) -> bool:
        if metric in benchmark.criteria or metric in earlier.criteria:
            now, old = ({key: text for key, text in each.items() if key == metric} for each in (now, old))
        return now == old and (not now or plan.judge_digest == other.judge_digest)

    if metric in (*benchmark.criteria, *benchmark.judged, *earlier.criteria, *earlier.judged):
        pairs = [(now, old) for now, old in pairs if same_questions(now.criteria, old.criteria)]
    return {now.id for now, _ in pairs}


def _pairs(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> list[tuple[PlannedExample, PlannedExample]]:
    before = {example.id: example for example in earlier.examples}
    both = ((now, before[now.id]) for now in benchmark.examples if now.id in before)
    return [(now, old) for now, old in both if now.digest == old.digest and not now.cells_differ(old)]


def lacks_metric(benchmark: PlannedBenchmark, earlier: PlannedBenchmark, metric: str) -> bool:
    """Whether the earlier results cannot give it. A new formula over the old labels and counts needs nothing new."""
    if metric in benchmark.set_metrics:
        kept = {
            count for each in earlier.set_metrics.values() for count in Formula(each.formula, earlier.classes).counts
        }
        return not kept.issuperset(Formula(benchmark.set_metrics[metric].formula, benchmark.classes).counts)
    return metric in benchmark.metrics and metric not in earlier.metrics


def changed_examples(benchmark: PlannedBenchmark, other: PlannedBenchmark, part: str) -> list[str]:
    """Ids that both hold, with different values of that field of `PlannedExample`."""
    earlier = {example.id: getattr(example, part) for example in other.examples}
    return [e.id for e in benchmark.examples if e.id in earlier and earlier[e.id] != getattr(e, part)]


def count_examples(ids: Sequence[str]) -> str:
    return f"1 example ({ids[0]})" if len(ids) == 1 else f"{len(ids)} examples (the first is {ids[0]})"


def _changed_entries(what: str, now: Mapping[str, Any], before: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*now, *before}):
        if now.get(key) != before.get(key):
            yield _changed(f"{what} {key}", now.get(key), before.get(key))


def _changed(what: str, now: object, before: object) -> str:
    return f"{what} is {now!r} here and {before!r} there"
