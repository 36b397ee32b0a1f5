"""Scores the answer's form alone."""

from collections.abc import Sequence

from cutscore import Example, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, AnyTargetReward, is_incomplete
from cutscore.benchmarks.table.rewards.schema import given_schema
from cutscore.metrics.json_values import json_value, stated_json


class ParsedReward(AnyTargetReward):
    metric = Metric(binary=True, doc="The response holds an answer, which fits any schema")
    takes = (*TEXT_ARGUMENTS, "parser=last_number", "schema")

    def prepare(self, records: Sequence[Record]) -> None:
        self._schema = given_schema(self.arguments)
        if self._schema:
            self.settings = {"schema": self._schema.digest}
            self.scores_objects = True

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        if answer is None or is_incomplete(response):
            return Score(reward=0.0, answer=None)
        if self._schema is None:
            return Score(reward=1.0, answer=answer)
        if self._schema.containers:
            value = stated_json(answer, self._schema.containers)
        else:
            value = json_value(answer)
            if value is None or not self._schema.fits(value):  # a string needs no quotes
                value = answer
        return Score(reward=float(value is not None and self._schema.fits(value)), answer=value)
