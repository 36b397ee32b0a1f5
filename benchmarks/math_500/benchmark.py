"""The prompt and the reward."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from cutscore import Example, InputError, Metric, Score
from cutscore.benchmarks.standard.benchmark import StandardBenchmark
from cutscore.benchmarks.standard.rows import DatasetRow
from cutscore.benchmarks.table.rewards.mathematics import MathReward, math_answer, math_score, math_target
from cutscore.benchmarks.table.values import tidy
from cutscore.metrics.mathematics import MISSING_EXTRA, can_compare_mathematics

INSTRUCTION = r"Solve the problem step by step. Put your final answer in \boxed{}."


class Math500(StandardBenchmark):
    """Solve MATH-500's competition problems. Needs the extra `math`."""

    name: ClassVar[str] = "math-500"
    repo: ClassVar[str] = "HuggingFaceH4/MATH-500"
    columns: ClassVar[Sequence[str]] = ("problem", "answer")
    id_column: ClassVar[str | None] = "unique_id"
    tags: ClassVar[Mapping[str, str]] = {"subject": "Such as Algebra or Geometry", "level": "From 1, the easiest, to 5"}
    metrics: ClassVar[Mapping[str, Metric]] = {"reward": MathReward.metric}

    def examples(self) -> Iterable[Example]:
        if not can_compare_mathematics():
            raise InputError(f"{self.name}: {MISSING_EXTRA}")
        return super().examples()

    def example(self, row: DatasetRow) -> Example:
        problem = row.text("problem")
        return Example(
            id=self.id_of(row),
            messages=[{"role": "user", "content": f"{INSTRUCTION}\n\n{problem}"}],
            target=math_target(row.text("answer")),
            tags=self.tags_of(row),
            data=problem,
        )

    def score(self, example: Example, text: str) -> Score:
        return math_score(tidy(math_answer(text) or "") or None, [example.target])
