"""`cutscore list`."""

import inspect
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from cutscore import catalog
from cutscore.core.benchmark import Benchmark
from cutscore.core.escaping import printable
from cutscore.core.types import Metric, SetMetric
from cutscore.runs.records import RATES


def list_benchmarks(reference: str | None) -> None:
    kinds = [catalog.find(name, Path.cwd()) for name in ([reference] if reference else catalog.registered())]
    print(printable("\n\n".join("\n".join(_describe(kind)) for kind in kinds)))


def _describe(kind: type[Benchmark]) -> Iterator[str]:
    aliases = f" (also {', '.join(kind.aliases)})" if kind.aliases else ""
    yield f"{kind.name}{aliases}: " + inspect.cleandoc(kind.__doc__ or "").partition("\n")[0]
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    title = "arguments"
    for name, field in kind.model_fields.items():
        if name in kind.argument_headings:
            title = f"arguments for {kind.argument_headings[name]}"
        groups[title].update([_argument(name, field)])
    for title, arguments in groups.items():
        yield from _section(title, arguments)
    yield from _section("tags", kind.tags)
    metrics = {"reward": Metric(), **kind.metrics, **RATES}
    yield from _section("metrics", {name: _metric(metric) for name, metric in metrics.items()})


def _section(title: str, rows: Mapping[str, str]) -> Iterator[str]:
    if rows:
        width = min(max(map(len, rows)), 32)
        yield f"  {title}"
        yield from (f"    {name:{width}}  {text}".rstrip() for name, text in rows.items())


def _argument(name: str, field: FieldInfo) -> tuple[str, str]:
    text = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        text += f" One of: {', '.join(map(str, get_args(field.annotation)))}."
    if field.is_required():
        return name, f"Required. {text}"
    if getattr(field, "default_factory_takes_validated_data", False):  # pydantic 2.8 has no such factories
        return name, f"Its default follows from the other arguments. {text}"
    default = field.get_default(call_default_factory=True)
    return f"{name}={default if isinstance(default, str) else json.dumps(default, default=str)}", text.strip()


def _metric(metric: Metric | SetMetric) -> str:
    low, high = metric.range
    scope = ", over the whole set" if isinstance(metric, SetMetric) else ""
    return f"{metric.doc} ({low:g} to {high:g}{scope})".strip()
