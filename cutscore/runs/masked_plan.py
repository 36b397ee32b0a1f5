"""A plan as `run.json` keeps it, so that a mask in the file never passes for a change."""

import json
from dataclasses import replace
from typing import TypeVar

from cutscore.core.key_shapes import masked, spare
from cutscore.core.redaction import note_names, redacted
from cutscore.runs.codec import digest
from cutscore.runs.records import Plan, PlannedBenchmark, PlannedExample

T = TypeVar("T")


def with_masks(plan: Plan) -> Plan:
    """The plan without secrets or their shapes in what two runs compare. Its names are never hidden from now on."""
    note_names(plan.model, plan.judge, *plan.benchmarks)
    benchmarks = {name: _benchmark(each) for name, each in plan.benchmarks.items()}
    return replace(plan, sampling=_json(plan.sampling), benchmarks=benchmarks)


def masked_id(id_: str) -> str:
    """The id of an ordinary test's example. A digest tells apart those that differ only under a mask."""
    return id_ if masked(id_) == id_ else f"{masked(id_)}-{digest(id_)[:8]}"


def _benchmark(benchmark: PlannedBenchmark) -> PlannedBenchmark:
    if not benchmark.is_ordinary_test:  # whose ids hold parameters, and are masked when they are made
        spare([*(example.id for example in benchmark.examples), *benchmark.other_ids])
    examples = list(map(_example, benchmark.examples))
    return replace(benchmark, args=_json(benchmark.args), signature=redacted(benchmark.signature), examples=examples)


def _example(example: PlannedExample) -> PlannedExample:
    if all(redacted(text) == text for text in (*example.tags.values(), *example.criteria.values())):
        return example
    return replace(example, tags=_json(dict(example.tags)), criteria=_json(dict(example.criteria)))


def _json(value: T) -> T:
    text = json.dumps(value)
    return value if redacted(text) == text else json.loads(redacted(text))
