"""Compares numbers, exactly."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, Reward, is_incomplete
from cutscore.benchmarks.table.targets import each_target, refuse_ambiguous_mark, refuse_inexact
from cutscore.data.formats.cells import Number
from cutscore.metrics.numbers import is_bare_number, number_in
from cutscore.metrics.parsers import final_text

_SWAPPED_MARKS = str.maketrans(".,", ",.")


class NumericReward(Reward):
    metric = Metric(binary=True, doc="The answer is within the tolerance of the target")
    implied_by = ("tolerance", "decimal_mark", "parser=last_number")
    takes = (*TEXT_ARGUMENTS, *implied_by)

    def read_target(self, cell: Any) -> Any:
        refuse_inexact(cell)
        return super().read_target(cell)

    def prepare(self, records: Sequence[Record]) -> None:
        targets = [(record.place, target) for record in records for target in each_target(record.target)]
        for place, target in targets:
            if not is_bare_number(target):
                raise InputError(
                    f"{place} has the target {target[:40]!r}, but reward=numeric needs a plain number; "
                    "the argument target_pattern, such as '#### (.*)', takes one out of a longer text"
                )
        # A point is taken for the decimal mark, unless a comma in some target puts that in doubt.
        texts = [(place, target) for place, target in targets if not isinstance(target, Number)]
        if self.arguments.decimal_mark is None and any(text.rfind(",") > text.rfind(".") for _, text in texts):
            for place, text in texts:
                refuse_ambiguous_mark(text, f"{place} has the target {text!r}")

    def spelling(self, target: str) -> str:
        """A cell held as a number was spelt with a point, and will be read with the chosen mark."""
        swapped = self.arguments.decimal_mark == "," and isinstance(target, Number)
        return target.translate(_SWAPPED_MARKS) if swapped else str(target)

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        mark, tolerance = self.arguments.decimal_mark or ".", Fraction(str(self.arguments.tolerance or 0))
        answered = number_in(answer or "", mark, boxed=self.arguments.parser == "box")
        if answer is None or answered is None or self._may_have_gone_on(response, answer):
            return Score(reward=0.0, answer=None)
        misses = []
        for target in each_target(example.target):
            if (true := number_in(target, mark)) is None:
                raise ValueError(f"the target {target!r} is not a number")
            misses.append(abs(answered - true))
        return Score(reward=float(min(misses) <= tolerance), answer=answer)

    def _may_have_gone_on(self, response: Response, answer: str) -> bool:
        """Whether the response broke off in the answer, so that 12 may be the start of 125, or a step on the way."""
        text = (final_text(response.text) or "").rstrip(" .,")
        return is_incomplete(response) and (self.arguments.parser == "text" or text.endswith(answer))
