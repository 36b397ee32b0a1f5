"""Loads a benchmark's examples, checks what it declares, and describes both as plain data."""

import inspect
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from zlib import crc32

from cutscore.core.benchmark import Benchmark, overrides
from cutscore.core.criteria import Criterion, Scale, Versus, criterion_of
from cutscore.core.errors import InputError
from cutscore.core.grading import checked_score
from cutscore.core.images import Fingerprints
from cutscore.core.messages import images_in, is_message, replace_images
from cutscore.core.redaction import note_environment, note_names, redacted, without_known_secrets
from cutscore.core.types import Example, Metric, Response, Score, SetMetric
from cutscore.project_code import fingerprint, is_library
from cutscore.runs.codec import digest, shared
from cutscore.runs.records import RATES, PlannedBenchmark, PlannedExample
from cutscore.stats.formulas import Formula

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)")
_NAME = re.compile(r"[\w-]+")


@dataclass(frozen=True, kw_only=True)
class LoadedBenchmark:
    """A benchmark's code beside its plan, in the process that scores it."""

    benchmark: Benchmark
    planned: PlannedBenchmark
    counts: frozenset[str]
    """The names that its set metrics take from `Score.counts`."""
    other_ids: Sequence[str]

    def score(self, example: Example, response: Response) -> Score:
        judgements, versus = response.judgements, self.planned.versus
        if versus:  # a reward that rested on them would say nothing once its run became the baseline
            response = replace(response, judgements={k: each for k, each in judgements.items() if k not in versus})
        score = self.benchmark.score_response(example, response)
        score = checked_score(score, self.planned.metrics, self.planned.classes, self.counts)
        verdicts = {name: each.value for name, each in judgements.items() if name in self.planned.criteria}
        return replace(score, metrics={**verdicts, **score.metrics}) if verdicts else score

    @property
    def has_episodes(self) -> bool:
        return overrides(type(self.benchmark), "next_messages")


def first_examples(benchmark: Benchmark, count: int | None) -> list[Example]:
    """The first `count` examples, each checked."""
    examples = list(islice(benchmark.examples(), None if benchmark.sets_own_count() else count))
    if not examples:
        raise InputError(f"{benchmark.name} has no examples")
    seen = set()
    note_environment()
    for example in examples:
        _check_example(benchmark.name, example)
        refuse_secret_in_id(example.id)
        if example.id in seen:
            raise InputError(f"{benchmark.name} has two examples with the id {example.id!r}")
        seen.add(example.id)
    return examples


def refuse_secret_in_id(id_: str) -> None:
    """pytest prints ids, and no result could be found again under one whose secret was hidden."""
    if without_known_secrets(content := id_.encode(errors="replace")) != content:
        raise InputError(f"the id {redacted(id_)!r} holds a secret, such as an API key. Give that example another id.")


def load_benchmark(
    name: str, benchmark: Benchmark, count: int | None, *, list_other_ids: bool, only: Collection[str] = ()
) -> tuple[LoadedBenchmark, list[Example]]:
    _check_name("benchmark", name)
    note_names(name)
    examples = first_examples(benchmark, None if list_other_ids or only else count)
    other_ids = []
    if only:
        other_ids = [example.id for example in examples if example.id not in only]
        examples = [example for example in examples if example.id in only]
    elif count is not None and not benchmark.sets_own_count():
        examples, other_ids = examples[:count], [example.id for example in examples[count:]]
    metrics, set_metrics = declared_metrics(benchmark)
    criteria = _criteria_of(name, examples)
    metrics |= {key: _metric_of(name, key, each, {**metrics, **set_metrics}) for key, each in criteria.items()}
    judged = [metric for metric in dict.fromkeys(benchmark._judged_metrics()) if metric not in criteria]
    classes = list(benchmark.class_names())
    try:
        counts = frozenset(
            count for metric in set_metrics.values() for count in Formula(metric.formula, classes).counts
        )
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    code, fingerprints = _scorer_fingerprint(benchmark), Fingerprints()
    planned = PlannedBenchmark(
        name=name,
        args=_with_sets_sorted(benchmark, benchmark.model_dump(mode="json")),
        signature=_signature(benchmark),
        metrics=metrics,
        criteria=list(criteria),
        scales={key: (each.low, each.high) for key, each in criteria.items() if isinstance(each, Scale)},
        versus=[key for key, each in criteria.items() if isinstance(each, Versus)],
        judged=judged if criteria else (),
        context_input=benchmark._context_input(),
        set_metrics=set_metrics,
        classes=classes,
        notes=list(benchmark.report_notes(examples)) if examples else [],
        examples=[_plan_example(name, benchmark, example, code, fingerprints) for example in examples],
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


def _criteria_of(name: str, examples: Sequence[Example]) -> dict[str, Criterion]:
    """One for each name of a criterion, checked. Examples may word it differently, and must agree on its kind."""
    found: dict[str, Criterion] = {}
    for example in examples:
        for key, given in example.criteria.items():
            try:
                criterion = criterion_of(given)
                if any(_has_value(example, each) for each in _PLACEHOLDER.findall(criterion.question)):
                    raise ValueError("holds {{ }}, which nothing fills in. Write the value into the question.")
                if (first := found.setdefault(key, criterion)) != criterion:
                    if replace(first, question=criterion.question) != criterion:
                        raise ValueError("has another kind or scale than in an earlier example. Give it another name.")
                    found[key] = replace(first, question="Its criterion is met")
            except ValueError as error:
                raise InputError(f"{name}, example {example.id!r}: the criterion {key} {error}") from None
    return found


def _has_value(example: Example, name: str) -> bool:
    """Whether the example has a column, an input or a parameter of that name."""
    return name in (example.inputs or {}) or f'"{name}": ' in str(example.data)


def _metric_of(name: str, key: str, criterion: Criterion, declared: Mapping[str, Metric | SetMetric]) -> Metric:
    """The criterion's metric. The benchmark may declare it too, to describe it."""
    _check_name("criterion", key)
    metric = declared.get(key, criterion.metric)
    fits = isinstance(metric, Metric) and metric.range == criterion.range and metric.binary <= criterion.metric.binary
    if key in ("reward", *RATES) or not fits:
        raise InputError(f"{name}'s criterion {key} has the name of another metric; rename it")
    assert isinstance(metric, Metric)
    return metric


def _with_sets_sorted(benchmark: Benchmark, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values with each set sorted, since its order differs from one process to the next."""
    sets = {name for name, value in benchmark if isinstance(value, set | frozenset)}
    return {name: sorted(value, key=str) if name in sets else value for name, value in values.items()}


def _signature(benchmark: Benchmark) -> str:
    settings = sorted(_with_sets_sorted(benchmark, benchmark.scoring_settings()).items())
    parts = (f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}" for key, value in settings)
    return "|".join([benchmark.name, f"version={benchmark.version}", *parts])


def _scorer_fingerprint(benchmark: Benchmark) -> str | None:
    """A digest of the class's code, if that is the user's. A library's says by its `version` when scores move."""
    module = inspect.getmodule(type(benchmark))
    file = getattr(module, "__file__", None)
    return fingerprint(module) if module and file and not is_library(Path(file)) else None


def _plan_example(
    name: str, benchmark: Benchmark, example: Example, code: str | None, fingerprints: Fingerprints
) -> PlannedExample:
    cells = benchmark._cells_read(example)
    scorer = code or benchmark._scorer_inputs(example)
    try:
        images = [fingerprints.of(image) for image in images_in(example.messages)]
        messages = replace_images(example.messages, fingerprints.of)
        # Released run folders hold these digests: what goes into them cannot change.
        return PlannedExample(
            id=example.id,
            tags=shared(example.tags),
            cluster=example.cluster,
            digest=content_digest(example.data, example.target, images),
            prompt_digest=digest([messages, example.tools] if example.tools else messages),
            scorer_digest=digest(scorer) if scorer else "",
            cell_digests=_cell_digests(cells) if cells else "",
            criteria=shared({key: criterion_of(each).question for key, each in example.criteria.items()}),
        )
    except (OSError, KeyError) as error:
        raise InputError(f"{name}, example {example.id!r}: cannot read its image: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}, example {example.id!r}: its target, messages and tools must be JSON values: {error}"
        ) from None


def content_digest(data: object, target: object = None, images: Sequence[object] = ()) -> str:
    """The digest by which an example pairs with a baseline's."""
    return digest([data, target, images])


def _cell_digests(cells: Mapping[str, str]) -> str:
    """`PlannedExample.cell_digests`. Contents get checksums, which are quick and enough to notice an edit."""
    return _cells_format(tuple(cells)) % tuple(
        [crc32(text.encode("utf-8", "surrogatepass")) for text in cells.values()]
    )


@lru_cache(maxsize=64)  # every row repeats the names
def _cells_format(names: tuple[str, ...]) -> str:
    return " ".join(f"{digest(name)[:8]}:%x" for name in names)


def _check_name(what: str, name: object) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(f"a {what}'s name can hold only letters, digits, - and _, so that gates can use it: {name!r}")


def _check_example(name: str, example: object) -> None:
    if not isinstance(example, Example):
        raise InputError(f"{name}'s examples() must give cutscore.Example objects, not a {type(example).__name__}")
    if not (isinstance(example.messages, list | tuple) and example.messages and all(map(is_message, example.messages))):
        raise InputError(
            f"{name}, example {example.id!r}: messages must be a list such as [{{'role': 'user', 'content': ...}}], "
            "where the content is text or a list of parts, each a dict or a cutscore.Image"
        )
    if not (isinstance(example.tools, list | tuple) and all(isinstance(tool, dict) for tool in example.tools)):
        raise InputError(f"{name}, example {example.id!r}: tools must be a list of OpenAI tool definitions")
    if not isinstance(example.criteria, dict):
        raise InputError(f"{name}, example {example.id!r}: criteria must be a dict from a name to a question")
