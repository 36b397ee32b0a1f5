"""Loads a benchmark's examples, checks what it declares, and describes both as plain data."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError
from cutscore.core.grading import checked_score
from cutscore.core.images import Fingerprints, Image
from cutscore.core.messages import images_in, parts_of, replace_images
from cutscore.core.types import Example, Metric, Response, Score, SetMetric
from cutscore.runs.records import RATES, PlannedBenchmark, PlannedExample
from cutscore.stats.formulas import Formula

_NAME = re.compile(r"[\w-]+")


@dataclass(frozen=True, kw_only=True)
class LoadedBenchmark:
    benchmark: Benchmark
    planned: PlannedBenchmark
    counts: frozenset[str]
    """The names that its set metrics take from `Score.counts`."""
    other_ids: Sequence[str]

    def score(self, example: Example, response: Response) -> Score:
        score = self.benchmark.score_response(example, response)
        return checked_score(score, self.planned.metrics, self.planned.classes, self.counts)


def first_examples(benchmark: Benchmark, count: int | None) -> list[Example]:
    """The first `count` examples, each checked."""
    examples = list(islice(benchmark.examples(), None if benchmark.sets_own_count() else count))
    if not examples:
        raise InputError(f"{benchmark.name} has no examples")
    seen = set()
    for example in examples:
        _check_example(benchmark.name, example)
        if example.id in seen:
            raise InputError(f"{benchmark.name} has two examples with the id {example.id!r}")
        seen.add(example.id)
    return examples


def load_benchmark(
    name: str, benchmark: Benchmark, count: int | None, *, list_other_ids: bool
) -> tuple[LoadedBenchmark, list[Example]]:
    _check_name("benchmark", name)
    examples = first_examples(benchmark, None if list_other_ids else count)
    other_ids = []
    if count is not None and not benchmark.sets_own_count():
        examples, other_ids = examples[:count], [example.id for example in examples[count:]]
    metrics, set_metrics = declared_metrics(benchmark)
    classes = list(benchmark.class_names())
    try:
        counts = frozenset(
            count for metric in set_metrics.values() for count in Formula(metric.formula, classes).counts
        )
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    fingerprints = Fingerprints()
    planned = PlannedBenchmark(
        name=name,
        args=_with_sets_sorted(benchmark, benchmark.model_dump(mode="json")),
        signature=_signature(benchmark),
        metrics=metrics,
        set_metrics=set_metrics,
        classes=classes,
        notes=list(benchmark.report_notes(examples)),
        examples=[_plan_example(name, example, fingerprints) for example in examples],
    )
    return LoadedBenchmark(benchmark=benchmark, planned=planned, counts=counts, other_ids=other_ids), examples


def declared_metrics(benchmark: Benchmark) -> tuple[dict[str, Metric], dict[str, SetMetric]]:
    declared: Mapping[str, object] = {"reward": Metric(), **benchmark.declared_metrics()}
    for name, metric in declared.items():
        _check_name("metric", name)
        if name in RATES:
            raise InputError(f"{benchmark.name} cannot declare {name}, which every benchmark has")
        if not isinstance(metric, Metric if name == "reward" else Metric | SetMetric):
            raise InputError(f"{benchmark.name}'s metric {name} must be a cutscore.Metric")
    return (
        {name: metric for name, metric in declared.items() if isinstance(metric, Metric)},
        {name: metric for name, metric in declared.items() if isinstance(metric, SetMetric)},
    )


def _with_sets_sorted(benchmark: Benchmark, values: Mapping[str, Any]) -> dict[str, Any]:
    """A set's order differs from one process to the next."""
    sets = {name for name, value in benchmark if isinstance(value, set | frozenset)}
    return {name: sorted(value, key=str) if name in sets else value for name, value in values.items()}


def _signature(benchmark: Benchmark) -> str:
    settings = sorted(_with_sets_sorted(benchmark, benchmark.scoring_settings()).items())
    parts = (f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}" for key, value in settings)
    return "|".join([benchmark.name, f"version={benchmark.version}", *parts])


def _plan_example(name: str, example: Example, fingerprints: Fingerprints) -> PlannedExample:
    try:
        images = [fingerprints.of(image) for image in images_in(example.messages)]
        # Released run folders hold these digests: what goes into them cannot change.
        return PlannedExample(
            id=example.id,
            tags=example.tags,
            cluster=example.cluster,
            digest=_digest([example.data, example.target, images]),
            prompt_digest=_digest(replace_images(example.messages, fingerprints.of)),
        )
    except (OSError, KeyError) as error:
        raise InputError(f"{name}, example {example.id!r}: cannot read its image: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}, example {example.id!r}: its target and messages must be JSON values: {error}"
        ) from None


_CANONICAL = json.JSONEncoder(sort_keys=True, allow_nan=False)


def _digest(value: Any) -> str:
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:16]


def _check_name(what: str, name: object) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(f"a {what}'s name can hold only letters, digits, - and _, so that gates can use it: {name!r}")


def _check_example(name: str, example: object) -> None:
    if not isinstance(example, Example):
        raise InputError(f"{name}'s examples() must give cutscore.Example objects, not a {type(example).__name__}")
    if not (
        isinstance(example.messages, list | tuple) and example.messages and all(map(_is_message, example.messages))
    ):
        raise InputError(
            f"{name}, example {example.id!r}: messages must be a list such as [{{'role': 'user', 'content': ...}}], "
            "where the content is text or a list of parts, each a dict or a cutscore.Image"
        )


def _is_message(message: object) -> bool:
    return (
        isinstance(message, dict)
        and "role" in message
        and isinstance(message.get("content"), str | list | tuple | None)
        and all(isinstance(part, dict | Image) for part in parts_of(message))
    )
