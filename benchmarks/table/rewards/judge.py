"""Scores by a judge's verdicts, which the run obtains."""

from collections.abc import Mapping, Sequence
from typing import Any

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import AnyTargetReward

_CORRECT = "Does the response give the same answer as the target, or as one of the targets, whatever its wording?"


class JudgeReward(AnyTargetReward):
    takes = ("target_separator",)
    scores_objects = True

    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        counted = [given for given in arguments.criteria.values() if _counts(given)]
        count = len(counted) + bool(arguments.criteria_column)
        has_scales = any(isinstance(given, dict) and "scale" in given for given in counted)
        if not count:
            if "correct" in self.criteria:
                raise InputError("criteria names 'correct', by which reward=judge scores; give it another name")
            self.criteria = {"correct": _CORRECT, **self.criteria}
            self.needs_target = True
        doc = "The mean of the criteria, each from 0 to 1" if has_scales else "The share of the criteria that are met"
        self.metric = Metric(binary=count <= 1 and not has_scales, doc=doc)

    def prepare(self, records: Sequence[Record]) -> None:
        for record in records:
            if not (record.criterion or any(map(_counts, self.criteria.values()))):
                column = self.arguments.criteria_column
                raise InputError(f"{record.place} has nothing to be judged by; put a question in the column {column!r}")

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        if answer is None and not response.tool_calls:  # silence avoids every fault
            return Score(reward=0.0, answer=None)
        criteria = {name: given for name, given in example.criteria.items() if _counts(given)}
        judgements, total = response.judgements, 0.0
        for name, given in criteria.items():
            if name not in judgements:
                raise ValueError(f"reward=judge needs a judgement of {name!r}, which a run gets from --eval-judge")
            low, high = (0, 1) if isinstance(given, str) else given.get("scale", (0, 1))
            total += (judgements[name].value - low) / (high - low)
        return Score(reward=total / len(criteria), answer=answer)


def _counts(criterion: str | Mapping[str, Any]) -> bool:
    """Whether it is part of the reward, which a comparison with the baseline is not."""
    return isinstance(criterion, str) or "versus" not in criterion
