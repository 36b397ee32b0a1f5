"""The benchmark that a table of prompts and targets stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar

from cutscore import Benchmark, Example, InputError, Metric, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.contents import Contents
from cutscore.benchmarks.table.reading import TEXT, tidy
from cutscore.benchmarks.table.rewards import REWARD_METRICS, answer_in, label_score, numeric_score, text_score
from cutscore.benchmarks.tabular.cells import fold
from cutscore.metrics.classification import MACRO_F1_OF_PRESENT

_SUFFIXES = (*TEXT, ".xlsx", ".parquet")


class Table(TableArguments):
    """Send each row's prompt, and score the answer against its target."""

    def examples(self) -> Iterable[Example]:
        return self._contents.examples()

    def score(self, example: Example, text: str) -> Score:
        answer = answer_in(text, self)
        if self.reward == "label":
            return label_score(answer, example.target, self._contents.classes)
        if answer is None:
            return Score(reward=0.0, answer=None)
        if self.reward == "numeric":
            return numeric_score(answer, example.target, self)
        return text_score(answer, example.target, self)

    def declared_metrics(self) -> Mapping[str, Metric | SetMetric]:
        reward = REWARD_METRICS[self.reward]
        if self.reward != "label":
            return {"reward": reward}
        by_target = tuple(tag for tag in self.tag_columns if fold(tag) in self.columns.candidates["target"])
        f1 = SetMetric(formula=MACRO_F1_OF_PRESENT, doc="Macro F1 of the classes that occur", not_by=by_target)
        return {"reward": reward, "accuracy": reward, "f1": f1}

    def class_names(self) -> Sequence[str]:
        return self._contents.classes.names if self.reward == "label" else ()

    def scoring_settings(self) -> Mapping[str, object]:
        return {
            "source": "local",
            "parser": self.parser,
            "tag": self.tag or "answer",
            "pattern": self.pattern,
            "reward": self.reward,
            "ignore_case": self.ignores_case,
            "tolerance": self.tolerance or 0.0,
            "decimal_mark": self.decimal_mark or ".",
        }

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        return self._contents.notes(examples)

    @cached_property
    def _contents(self) -> Contents:
        return Contents(self)


def table_benchmark(path: Path) -> type[Benchmark]:
    """The benchmark of this file, named after it."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} is not a table that cutscore reads; save it as one of {', '.join(_SUFFIXES)}")
    return _subclass(path.absolute())


@cache
def _subclass(file: Path) -> type[Table]:
    class FileTable(Table):
        __doc__ = f"The prompts and targets in {file.name}."
        name: ClassVar[str] = re.sub(r"[^\w-]+", "-", tidy(file.stem))
        path: ClassVar[Path] = file

    return FileTable
