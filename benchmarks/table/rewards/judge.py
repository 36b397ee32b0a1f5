"""Scores by a judge's verdicts, which the run obtains."""

from collections.abc import Mapping, Sequence
from typing import Any

from cutscore import InputError, Metric, Score
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import AnyTargetReward, Submission

_CORRECT = "Does the response give the same answer as the target, or as one of the targets, whatever its wording?"


class JudgeReward(AnyTargetReward):
    takes = ("target_separator",)
    rests_on_judgements = True
    scores_objects = True

    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        # A comparison with the baseline is no part of the reward.
        counted = [given for given in arguments.criteria.values() if _counts(given)]
        count = len(counted) + bool(arguments.criteria_column)
        has_scales = any(isinstance(given, dict) and "scale" in given for given in counted)
        self.needs_target = not count
        doc = "The mean of the criteria, each from 0 to 1" if has_scales else "The share of the criteria that are met"
        self.metric = Metric(binary=count <= 1 and not has_scales, doc=doc)

    def prepare(self, records: Sequence[Record]) -> None:
        if self.needs_target and "correct" in self.arguments.criteria:
            raise InputError("criteria names 'correct', by which reward=judge scores; give it another name")
        for record in records:
            if not any(map(_counts, self.criteria(record).values())):
                column = self.arguments.criteria_column
                raise InputError(f"{record.place} has nothing to be judged by; put a question in the column {column!r}")

    def criteria(self, record: Record) -> Mapping[str, Any]:
        return {"correct": _CORRECT, **super().criteria(record)} if self.needs_target else super().criteria(record)

    def score(self, submission: Submission) -> Score:
        if submission.answer is None and not submission.response.tool_calls:  # silence avoids every fault
            return Score(reward=0.0, answer=None)
        criteria = {name: given for name, given in submission.example.criteria.items() if _counts(given)}
        judgements, total = submission.response.judgements, 0.0
        for name, given in criteria.items():
            if name not in judgements:
                raise ValueError(f"reward=judge needs a judgement of {name!r}, which a run gets from --eval-judge")
            low, high = (0, 1) if isinstance(given, str) else given.get("scale", (0, 1))
            total += (judgements[name].value - low) / (high - low)
        return Score(reward=total / len(criteria), answer=submission.answer)


def _counts(criterion: str | Mapping[str, Any]) -> bool:
    return isinstance(criterion, str) or "versus" not in criterion
