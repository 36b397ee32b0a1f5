"""Checks that two plans speak of the same thing, each check as strict as its use needs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.runs.records import Plan, PlannedBenchmark


def check_resumable(plan: Plan, earlier: Plan, path: Path) -> None:
    """A resumed run may add examples and rollouts, and change nothing else."""
    if difference := next(differences(plan, earlier), None):
        raise InputError(f"cannot resume {path}: {difference}. Use the same settings, or another --eval-out.")
    if plan.shard != earlier.shard:
        raise InputError(f"cannot resume {path}: {_changed('the shard', str(plan.shard), str(earlier.shard))}")
    if lost := set(earlier.cases()) - set(plan.cases()):
        raise InputError(
            f"cannot resume {path}: this run would leave out {len(lost)} of its cases, such as {min(lost)}"
        )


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
