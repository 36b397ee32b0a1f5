"""The prompt, the worked examples and the reward."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from pydantic import Field

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.gsm8k.answers import final_number
from cutscore.benchmarks.standard.benchmark import StandardBenchmark
from cutscore.benchmarks.standard.rows import DatasetRow
from cutscore.metrics.numbers import is_bare_number, number_in

INSTRUCTION = 'Solve the problem step by step. End with a line of the form "The answer is N", where N is a number.'
_CALCULATOR_NOTE = re.compile(r"<<[^<>]*>>")


class Gsm8k(StandardBenchmark):
    """Solve GSM8K's word problems in arithmetic."""

    name: ClassVar[str] = "gsm8k"
    repo: ClassVar[str] = "openai/gsm8k"
    subset: ClassVar[str | None] = "main"
    columns: ClassVar[Sequence[str]] = ("question", "answer")
    metrics: ClassVar[Mapping[str, Metric]] = {
        "reward": Metric(binary=True, doc="1 if the stated number, or else the last, is the target")
    }

    seed: int = 42
    """Decides the order of the examples, and which problems are the shots."""
    shots: int = Field(default=0, ge=0)
    """How many solved problems of the train split come before each question."""

    def example(self, row: DatasetRow) -> Example:
        question = row.text("question")
        return Example(
            id=self.id_of(row), messages=[*self._shots, _asking(question)], target=_solution(row)[1], data=question
        )

    def score_response(self, example: Example, response: Response) -> Score:
        answer = final_number(response.text, is_whole=response.ending in (None, "finished"))
        return Score(reward=float(answer is not None and number_in(answer) == number_in(example.target)), answer=answer)

    @cached_property
    def _shots(self) -> list[dict[str, str]]:
        rows = self.rows_for_shots("train") if self.shots else []
        if len(rows) < self.shots:
            raise InputError(f"gsm8k: shots={self.shots}, but the train split has only {len(rows)} rows")
        rows.sort(key=lambda row: row.text("question"))
        random.Random(self.seed).shuffle(rows)
        messages = []
        for row in rows[: self.shots]:
            working, number = _solution(row)
            reply = f"{_CALCULATOR_NOTE.sub('', working)}\nThe answer is {number}".strip()
            messages += [_asking(row.text("question")), {"role": "assistant", "content": reply}]
        return messages


def _asking(question: str) -> dict[str, str]:
    return {"role": "user", "content": f"{INSTRUCTION}\n\n{question}"}


def _solution(row: DatasetRow) -> tuple[str, str]:
    """The working, and the number that follows it."""
    working, _, number = (part.strip() for part in row.text("answer").rpartition("####"))
    if not is_bare_number(number):
        raise row.fault("answer", f"ends in {number[-40:]!r}; end it with #### and a number")
    return working, number
