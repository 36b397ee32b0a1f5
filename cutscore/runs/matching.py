"""Names what differs between two plans."""

from collections.abc import Iterator, Mapping
from typing import Any

from cutscore.runs.records import Plan, PlannedBenchmark


def differences(plan: Plan, other: Plan) -> Iterator[str]:
    """What makes the responses of one plan unfit for the other."""
    if plan.model != other.model:
        yield _changed("the model", plan.model, other.model)
    yield from _changed_entries("the sampling setting", plan.sampling, other.sampling)
    for name, benchmark in plan.benchmarks.items():
        if earlier := other.benchmarks.get(name):
            yield from _changed_entries(f"{name}'s argument", benchmark.args, earlier.args)
            if benchmark.signature != earlier.signature:
                yield _changed(f"{name}'s signature", benchmark.signature, earlier.signature)
            if changed := changed_examples(benchmark, earlier, "digest"):
                yield f"the content of {count_examples(changed)} of {name} differs"
            if changed := changed_examples(benchmark, earlier, "prompt_digest"):
                yield f"the prompt of {count_examples(changed)} of {name} differs"


def paired_ids(plan: Plan, earlier: Plan, benchmark: str, metric: str = "reward") -> set[str]:
    """The examples on which a metric can be compared: both plans have them, with the same input and target."""
    before = {example.id: example.digest for example in earlier.benchmarks[benchmark].examples}
    return {example.id for example in plan.benchmarks[benchmark].examples if before.get(example.id) == example.digest}


def changed_examples(benchmark: PlannedBenchmark, other: PlannedBenchmark, digest: str) -> list[str]:
    """Ids that both hold, with different values of the named digest."""
    earlier = {example.id: getattr(example, digest) for example in other.examples}
    return [e.id for e in benchmark.examples if e.id in earlier and earlier[e.id] != getattr(e, digest)]


def count_examples(ids: list[str]) -> str:
    return f"1 example ({ids[0]})" if len(ids) == 1 else f"{len(ids)} examples (the first is {ids[0]})"


def _changed_entries(what: str, now: Mapping[str, Any], before: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*now, *before}):
        if now.get(key) != before.get(key):
            yield _changed(f"{what} {key}", now.get(key), before.get(key))


def _changed(what: str, now: object, before: object) -> str:
    return f"{what} is {now!r} here and {before!r} there"
