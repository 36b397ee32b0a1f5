"""Scores the answer's form alone."""

from collections.abc import Mapping

from cutscore import InputError, Metric, Score
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, AnyTargetReward, Submission
from cutscore.benchmarks.table.rewards.schema import Schema
from cutscore.metrics.json_values import json_value, stated_json


class SchemaReward(AnyTargetReward):
    """For a reward that takes the argument `schema`."""

    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        text = arguments.file_text("schema")
        self.schema = Schema(text, str(arguments.schema)) if text else None
        if self.schema and not self.schema.has_rules:
            raise InputError(
                f"the schema {arguments.schema} has no rule, such as `type`, so anything would fit; give the schema "
                "itself, without a wrapper, and not an example"
            )

    def settings(self) -> Mapping[str, object]:
        return {"schema": self.schema.digest} if self.schema else {}


class ParsedReward(SchemaReward):
    metric = Metric(binary=True, doc="The response holds an answer, which fits any schema")
    takes = (*TEXT_ARGUMENTS, "parser=last_number", "schema")

    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        self.scores_objects = self.schema is not None

    def score(self, submission: Submission) -> Score:
        if submission.is_incomplete:
            return Score(reward=0.0, answer=None)
        if submission.answer is None or self.schema is None:
            return Score(reward=float(submission.answer is not None), answer=submission.answer)
        if self.schema.containers:
            answer = stated_json(submission.answer, self.schema.containers)
        else:  # a string needs no quotes
            value = json_value(submission.answer)
            answer = value if value is not None and self.schema.fits(value) else submission.answer
        return Score(reward=float(answer is not None and self.schema.fits(answer)), answer=answer)
