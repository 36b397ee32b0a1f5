"""Compares the answer with the target as mathematics."""

from collections.abc import Iterable, Sequence

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, Reward
from cutscore.benchmarks.table.targets import each_target, refuse_inexact
from cutscore.metrics.mathematics import MISSING_EXTRA, can_compare_mathematics, same_mathematics
from cutscore.metrics.parsers import before_next_question, boxed_latex, final_text, last_boxes


class MathReward(Reward):
    metric = Metric(binary=True, doc="The answer equals the target as mathematics")
    takes = (*TEXT_ARGUMENTS, "parser=last_number")

    def read_target(self, cell: object) -> object:
        refuse_inexact(cell)
        return super().read_target(cell)

    def prepare(self, records: Sequence[Record]) -> None:
        if not can_compare_mathematics():
            raise InputError(MISSING_EXTRA)
        self.refuse_worked_solutions(records)

    def spelling(self, target: str) -> str:
        return math_target(target)

    def in_box(self, response: str) -> str | None:
        return math_answer(response)

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        return math_score(answer, each_target(example.target))


def math_answer(response: str) -> str | None:
    """The last box of a response's own solution, or its last list of boxes. One value in two forms is no list."""
    boxes = last_boxes(before_next_question(final_text(response) or "", lambda part: bool(last_boxes(part))))
    if len(boxes) == 2 and same_mathematics(*boxes):
        return boxes[-1]
    return ", ".join(boxes) or None


def math_target(text: str) -> str:
    """The right answer in a cell: the last box of a worked solution, or else all of the text."""
    return (boxed_latex(text) or str(text)).strip()


def math_score(answer: str | None, targets: Iterable[str]) -> Score:
    """1 if the answer equals any of the targets as mathematics."""
    right = answer is not None and any(same_mathematics(answer, target) for target in targets)
    return Score(reward=float(right), answer=answer)
