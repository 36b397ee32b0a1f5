"""Scores by a judge's verdicts, which the run obtains."""

from collections.abc import Mapping, Sequence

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
        count = len(arguments.criteria) + bool(arguments.criteria_column)
        self.needs_target = not count
        self.metric = Metric(binary=count <= 1, doc="The share of the criteria that are met")

    def prepare(self, records: Sequence[Record]) -> None:
        for record in records:
            if not self.criteria(record):
                column = self.arguments.criteria_column
                raise InputError(f"{record.place} has nothing to be judged by; put a question in the column {column!r}")

    def criteria(self, record: Record) -> Mapping[str, str]:
        return {"correct": _CORRECT} if self.needs_target else super().criteria(record)

    def score(self, submission: Submission) -> Score:
        if submission.answer is None and not submission.response.tool_calls:  # silence avoids every fault
            return Score(reward=0.0, answer=None)
        criteria, judgements = submission.example.criteria, submission.response.judgements
        if unjudged := [name for name in criteria if name not in judgements]:
            raise ValueError(f"reward=judge needs a judgement of {unjudged[0]!r}, which a run gets from --eval-judge")
        return Score(reward=sum(judgements[name].passed for name in criteria) / len(criteria), answer=submission.answer)
