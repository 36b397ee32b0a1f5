"""Scores the answer's form alone."""

from collections.abc import Mapping

from cutscore import Metric, Score
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.limits import DEEPEST_NESTING
from cutscore.benchmarks.table.rewards.base import AnyTarget, Attempt
from cutscore.benchmarks.table.rewards.schema import Schema
from cutscore.metrics.json_values import json_value, stated_json


class WithSchema(AnyTarget):
    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        text = arguments.file_text("schema")
        self.schema = Schema(text, str(arguments.schema)) if text else None

    def settings(self) -> Mapping[str, object]:
        return {"schema": self.schema.digest} if self.schema else {}


class Parsed(WithSchema):
    metric = Metric(binary=True, doc="The response holds an answer, which fits any schema")

    def score(self, attempt: Attempt) -> Score:
        if attempt.answer is None or self.schema is None:
            return Score(reward=float(attempt.answer is not None), answer=attempt.answer)
        if self.schema.containers:
            answer = stated_json(attempt.answer, self.schema.containers, DEEPEST_NESTING)
        else:  # a string needs no quotes
            value = json_value(attempt.answer, DEEPEST_NESTING)
            answer = value if value is not None and self.schema.fits(value) else attempt.answer
        return Score(reward=float(answer is not None and self.schema.fits(answer)), answer=answer)
