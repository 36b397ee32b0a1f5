"""Scores a JSON answer field by field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from cutscore import InputError, Metric, Score
from cutscore.benchmarks.table.limits import DEEPEST_NESTING, MOST_FIELDS
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.base import Attempt
from cutscore.benchmarks.table.rewards.parsed import WithSchema
from cutscore.benchmarks.table.rewards.text import comparable
from cutscore.benchmarks.table.targets import json_target
from cutscore.benchmarks.table.values import as_number, tidy
from cutscore.data.formats.paths import ABSENT
from cutscore.metrics.json_values import same_json, stated_json
from cutscore.metrics.numbers import is_bare_number

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


class JsonFields(WithSchema):
    metric = Metric(doc="The share of the target's fields that the answer has right")
    needs_target = True

    def read_target(self, cell: Any) -> Any:
        return json_target(cell, self.arguments, 'an object such as {"total": 12}, or a list')

    def prepare(self, records: Sequence[Record]) -> None:
        self._metric_of: dict[str, str] = {}
        fields: dict[str, str] = {}
        for record in records:
            for field in record.target if isinstance(record.target, dict) else ():
                if field in self._metric_of:
                    continue
                name = self._metric_of[field] = "field_" + re.sub(r"[^\w-]+", "-", tidy(field))
                if (other := fields.setdefault(name, field)) != field:
                    raise InputError(
                        f"{record.place} has the field {field!r}, whose metric {name} is also that of {other!r}; "
                        "rename one of them"
                    )
                if len(fields) > MOST_FIELDS:
                    raise InputError(
                        f"by {record.place} the targets have more than the limit of {MOST_FIELDS} top-level fields; "
                        "nest them under one"
                    )

    def further_metrics(self) -> Mapping[str, Metric]:
        docs = {"all_fields": "Every field is right", "valid_json": "The response holds JSON of the target's type"}
        docs |= {"valid_schema": "The answer fits the schema"} if self.schema else {}
        docs |= {name: f"The field {field} is right" for field, name in sorted(self._metric_of.items())}
        return {name: Metric(binary=True, doc=doc) for name, doc in docs.items()}

    def settings(self) -> Mapping[str, object]:
        return {**super().settings(), **({"target_columns": True} if self._from_cells else {})}

    def warnings(self, records: Sequence[Record]) -> Iterator[str]:
        for field in self.arguments.target_columns:
            if record := next((record for record in records if _is_formatted_number(record.target[field])), None):
                yield (
                    f"{record.place} has {record.target[field][:40]!r} as its {field}, which only that text matches; "
                    "if the answer is a number, write it as JSON does, as in 1234.5"
                )

    def score(self, attempt: Attempt) -> Score:
        target = attempt.example.target
        answer = stated_json(attempt.answer or "", type(target), DEEPEST_NESTING)
        fields = {
            name: list(self._marks(_member(answer, name), value, is_cell=self._from_cells))
            for name, value in (target.items() if isinstance(target, dict) else ())
        }
        marks = [mark for field in fields.values() for mark in field] or list(self._marks(answer, target))
        metrics = {"all_fields": all(marks), "valid_json": answer is not None}
        if self.schema:
            metrics["valid_schema"] = answer is not None and self.schema.fits(answer)
        metrics |= {self._metric_of[name]: all(field) for name, field in fields.items() if name in self._metric_of}
        return Score(reward=sum(marks) / len(marks), answer=answer, metrics={k: float(v) for k, v in metrics.items()})

    @cached_property
    def _from_cells(self) -> bool:
        return bool(self.arguments.target_columns)

    def _marks(self, answer: Any, target: Any, *, is_cell: bool = False) -> Iterator[bool]:
        """Whether each of the target's fields is right."""
        if isinstance(target, dict) and target:
            for name, value in target.items():
                yield from self._marks(_member(answer, name), value)
        elif isinstance(target, dict):
            yield isinstance(answer, dict)
        else:
            yield self._equal(answer, target) or (is_cell and self._equal(answer, _spelt(target)))

    def _equal(self, answer: Any, target: Any) -> bool:
        return same_json(answer, target, lambda text: comparable(tidy(text), self.arguments))


def _member(value: Any, name: str) -> Any:
    return value.get(name, ABSENT) if isinstance(value, dict) else ABSENT


def _is_formatted_number(cell: Any) -> bool:
    """Such as `1,234.50` or `12,5`, but not a code such as `08010`."""
    if not isinstance(cell, str) or _JSON_NUMBER.fullmatch(cell) or cell.removeprefix("+").isdecimal():
        return False
    return is_bare_number(cell)


def _spelt(cell: Any) -> Any:
    """The number or boolean that a cell spells, or else the cell."""
    if not isinstance(cell, str):
        return cell
    return as_number(cell) if _JSON_NUMBER.fullmatch(cell) else {"true": True, "false": False}.get(cell.lower(), cell)
