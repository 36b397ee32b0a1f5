"""The prompt, the worked examples and the reward."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from string import ascii_uppercase
from typing import ClassVar

from pydantic import Field

from cutscore import Example, InputError, Metric, Score
from cutscore.benchmarks.standard.benchmark import StandardBenchmark
from cutscore.benchmarks.standard.rows import DatasetRow
from cutscore.benchmarks.table.records import lettered_question, listed_options
from cutscore.benchmarks.table.rewards.choice import ChoiceReward
from cutscore.benchmarks.table.values import tidy
from cutscore.metrics.choices import chosen
from cutscore.metrics.parsers import final_text

INSTRUCTION = (
    'Think step by step, and choose one option. End with a line of the form "The answer is (X)", where X is its letter.'
)
_PADDING = "N/A"


class MmluPro(StandardBenchmark):
    """Answer MMLU-Pro's questions, which have up to ten options."""

    name: ClassVar[str] = "mmlu-pro"
    repo: ClassVar[str] = "TIGER-Lab/MMLU-Pro"
    columns: ClassVar[Sequence[str]] = ("question", "options", "answer")
    id_column: ClassVar[str | None] = "question_id"
    tags: ClassVar[Mapping[str, str]] = {"category": "The field, such as law or physics"}
    metrics: ClassVar[Mapping[str, Metric]] = {"reward": ChoiceReward.metric}

    shots: int = Field(default=0, ge=0)
    """How many solved questions of the same category, from the validation split, come before each question."""

    def example(self, row: DatasetRow) -> Example:
        options, letter = _options_and_answer(row)
        question = lettered_question(row.text("question"), options)
        return Example(
            id=self.id_of(row),
            messages=[*self._shots_for(row.optional("category")), _asking(question)],
            target=letter,
            tags=self.tags_of(row),
            data=question,
            inputs={"options": options},
        )

    def score(self, example: Example, text: str) -> Score:
        letter = chosen(tidy(final_text(text) or ""), example.inputs["options"])
        return Score(reward=float(letter == example.target), answer=letter)

    def _shots_for(self, category: str) -> list[dict[str, str]]:
        messages = self._shots[category] if self.shots else []
        if len(messages) < 2 * self.shots:
            raise InputError(
                f"mmlu-pro: shots={self.shots}, but the validation split has only {len(messages) // 2} rows "
                f"of the category {category!r}"
            )
        return messages

    @cached_property
    def _shots(self) -> defaultdict[str, list[dict[str, str]]]:
        """The first questions of each category, each followed by its solution."""
        by_category: defaultdict[str, list[dict[str, str]]] = defaultdict(list)
        for row in self.rows_for_shots("validation"):
            if len(messages := by_category[row.optional("category")]) < 2 * self.shots:
                options, letter = _options_and_answer(row)
                # The dataset opens each solution with `A:` for "answer", which would read as an option.
                solution = row.optional("cot_content").removeprefix("A:").strip() or f"The answer is ({letter})."
                question = lettered_question(row.text("question"), options)
                messages += [_asking(question), {"role": "assistant", "content": solution}]
        return by_category


def _asking(question: str) -> dict[str, str]:
    return {"role": "user", "content": f"{INSTRUCTION}\n\n{question}"}


def _options_and_answer(row: DatasetRow) -> tuple[list[str], str]:
    options, letter = row.read("options", listed_options), row.text("answer")
    if not 2 <= len(options) <= len(ascii_uppercase):
        raise row.fault("options", f"needs 2 to 26 options, but has {len(options)}")
    if letter not in list(ascii_uppercase[: len(options)]):
        raise row.fault("answer", f"holds {letter[:40]!r}, which is not the letter of one of {len(options)} options")
    while options[-1] == _PADDING and ascii_uppercase[len(options) - 1] != letter:
        options.pop()
    return options, letter
