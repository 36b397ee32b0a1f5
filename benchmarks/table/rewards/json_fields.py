"""Scores a JSON answer field by field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_PARSERS, Reward
from cutscore.benchmarks.table.rewards.schema import given_schema
from cutscore.benchmarks.table.targets import json_target, refuse_ambiguous_mark
from cutscore.benchmarks.table.values import as_number, gate_name, tidy
from cutscore.data.formats.paths import ABSENT
from cutscore.metrics.json_values import same_json, stated_json
from cutscore.metrics.numbers import DecimalMark, is_bare_number, number_in

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


class JsonReward(Reward):
    metric = Metric(doc="The share of the target's fields that the answer has right")
    implied_by = ("target_columns", "schema")
    takes = (*TEXT_PARSERS, *implied_by, "decimal_mark", "ignore_case=true", "ignore_case=false")
    scores_objects = True

    def read_target(self, cell: Any) -> Any:
        return json_target(cell, self.arguments, 'an object such as {"total": 12}, or a list')

    def prepare(self, records: Sequence[Record]) -> None:
        self._schema = given_schema(self.arguments)
        self._from_cells = bool(self.arguments.target_columns)
        self._metric_of: dict[str, str] = {}
        fields: dict[str, str] = {}
        for record in records:
            for field, cell in _fields(record.target).items():
                if self._from_cells and not self.arguments.decimal_mark and _is_formatted_number(cell):
                    refuse_ambiguous_mark(cell, f"{record.place} has {cell[:40]!r} as its {field}")
                if field in self._metric_of:
                    continue
                name = self._metric_of[field] = f"field_{gate_name(field)}"
                if (other := fields.setdefault(name, field)) != field:
                    raise InputError(
                        f"{record.place} has the field {field!r}, whose metric {name} is also that of {other!r}; "
                        "rename one of them"
                    )
        docs = {"all_fields": "Every field is right", "valid_json": "The response holds JSON of the target's type"}
        if self._schema:
            docs["valid_schema"] = "The answer fits the schema"
            self.settings = {"schema": self._schema.digest}
        if self._from_cells:
            self.settings = {**self.settings, "target_columns": True}
        docs |= {name: f"The field {field} is right" for field, name in sorted(self._metric_of.items())}
        self.further_metrics = {name: Metric(binary=True, doc=doc) for name, doc in docs.items()}

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        stated = stated_json(answer or "", type(example.target))
        fields = {
            name: list(self._marks(_fields(stated).get(name, ABSENT), value, is_cell=self._from_cells))
            for name, value in _fields(example.target).items()
        }
        marks = [mark for field in fields.values() for mark in field] or list(self._marks(stated, example.target))
        metrics = {"all_fields": all(marks), "valid_json": stated is not None}
        if self._schema:
            metrics["valid_schema"] = stated is not None and self._schema.fits(stated)
        metrics |= {self._metric_of[name]: all(field) for name, field in fields.items() if name in self._metric_of}
        return Score(reward=sum(marks) / len(marks), answer=stated, metrics={k: float(v) for k, v in metrics.items()})

    def _marks(self, answer: Any, target: Any, *, is_cell: bool = False) -> Iterator[bool]:
        """Whether each of the target's fields is right."""
        if isinstance(target, dict) and target:
            for name, value in target.items():
                yield from self._marks(_fields(answer).get(name, ABSENT), value)
        elif isinstance(target, dict):
            yield isinstance(answer, dict)
        else:
            mark = self.arguments.decimal_mark or "."
            yield self._equal(answer, target) or (is_cell and self._equal(answer, _spelt(target, mark)))

    def _equal(self, answer: Any, target: Any) -> bool:
        return same_json(answer, target, lambda text: self.comparable(tidy(text)))


def _fields(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _is_formatted_number(cell: Any) -> bool:
    """Whether it is a number that JSON would spell otherwise, such as `1,234.50`, and no code such as `08010`."""
    if not isinstance(cell, str) or _JSON_NUMBER.fullmatch(cell) or cell.removeprefix("+").isdecimal():
        return False
    return is_bare_number(cell)


def _spelt(cell: Any, mark: DecimalMark) -> Any:
    """The number or boolean that a cell spells, or else the cell."""
    if not isinstance(cell, str):
        return cell
    if _is_formatted_number(cell) and (number := number_in(cell, mark)) is not None:
        return number.numerator if number.denominator == 1 else float(number)
    return as_number(cell) if _JSON_NUMBER.fullmatch(cell) else {"true": True, "false": False}.get(cell.lower(), cell)
