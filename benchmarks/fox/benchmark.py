"""The fox benchmark: its arguments, prompt and choice of examples."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from cutscore import Benchmark, Example, Metric, Score
from cutscore.benchmarks.fox.files import ZIP_NAME, Files
from cutscore.benchmarks.fox.records import read_examples
from cutscore.benchmarks.fox.rubric import METRICS_BY_REWARD, score_of
from cutscore.benchmarks.fox.sample import SAMPLE_VERSION
from cutscore.benchmarks.fox.subtasks import BOTH_LANGUAGES, SUBTASKS
from cutscore.data.cache import cached_folder
from cutscore.data.source import locate, source_kind, source_note
from cutscore.metrics.ordering import interleave

HUB_NAME = "ucaslcl/Fox_benchmark_data"
SYSTEM_PROMPT = (
    "You read images of document pages. A box is [x1, y1, x2, y2] and a point is [x, y]. Each axis runs from 0 to 1000 "
    "across the page, from its top left corner. {instruction} Reply with the answer alone, without comment or Markdown."
)


class Fox(Benchmark):
    """Read, translate and summarize parts of English and Chinese document images."""

    name: ClassVar[str] = "fox"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "reward": Metric(doc="The sub-task's own metric: similarity, ROUGE-L F1 or accuracy."),
        **{name: metric for group in METRICS_BY_REWARD.values() for name, metric in group.items()},
    }
    tags: ClassVar[Mapping[str, str]] = {
        "subtask": f"One of {', '.join(SUBTASKS)}.",
        "language": f"The page's language: en or cn, or {BOTH_LANGUAGES} for the multi-page sets, which mix both.",
    }

    examples_per_subtask: int = Field(default=-1, ge=-1)
    """How many of each sub-task, balanced over languages; -1 is all. When set, it wins over --eval-examples."""
    subtasks: tuple[Literal[*SUBTASKS], ...] = Field(default=tuple(SUBTASKS), min_length=1)  # type: ignore[valid-type]
    """The sub-tasks to run. Only their files need exist."""
    languages: tuple[Literal["en", "cn"], ...] = Field(default=("en", "cn"), min_length=1)
    """The languages of the pages. The two multi-page sub-tasks need both."""
    protocol: Literal["standard", "paper"] = "standard"
    """`paper` scores as Fox's scripts do, with label and response swapped and unstripped, and has no system prompt."""
    source: str = "hub"
    """`hub`, `sample` (generated, with no download), or the path of Fox's zip or its folder."""
    revision: str = Field(default="d6c6f5202d61bf28c8cf9b7b777754dc9bbdc0e0", min_length=1)
    """The hub dataset's commit, branch or tag."""
    seed: int = 42
    """Sets the order and choice of examples, and the sample's pages."""

    _loaded: dict[str, object] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if self.examples_per_subtask == 0:
            raise ValueError("examples_per_subtask must be 1 or more, or -1 for all")
        # Choosing a language narrows the whole list of sub-tasks, but must not drop one that was picked by name.
        if set(self.subtasks) != set(SUBTASKS):
            for subtask in self.subtasks:
                if not self._languages_of(subtask):
                    needed = "en,cn" if BOTH_LANGUAGES in SUBTASKS[subtask].languages else "en"
                    raise ValueError(f"the sub-task {subtask} needs languages={needed}")
        return self

    def examples(self) -> list[Example]:
        path, commit = locate(self.source, repo=HUB_NAME, revision=self.revision, pattern=ZIP_NAME, sample=self._sample)
        if commit:
            self._loaded["revision"] = commit
        files = Files(path)
        examples: list[Example] = []
        for subtask in self._chosen_subtasks():
            examples += map(self._with_system_prompt, self._examples_of(subtask, files))
        return interleave(examples, lambda example: (example.tags["subtask"], example.tags["language"]), self.seed)

    def score(self, example: Example, text: str) -> Score:
        reward = SUBTASKS[example.tags["subtask"]].reward
        return score_of(reward, text, example.target, as_paper=self.protocol == "paper")

    def declared_metrics(self) -> Mapping[str, Metric]:
        groups = [METRICS_BY_REWARD[SUBTASKS[subtask].reward] for subtask in self._chosen_subtasks()]
        applicable = {"reward"}.union(*groups)
        return {name: metric for name, metric in self.metrics.items() if name in applicable}

    def scoring_settings(self) -> Mapping[str, object]:
        return {"source": source_kind(self.source), **self._loaded, "protocol": self.protocol}

    def sets_own_count(self) -> bool:
        return self.examples_per_subtask > 0

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        notes = [source_note(self.source, HUB_NAME)]
        if source_kind(self.source) != "sample":
            notes.append("Fox's pages and labels are under CC BY-NC-SA 4.0, which bars commercial use.")
        if self.protocol == "paper":
            notes.append("Scored as Fox's scripts do: label and response are swapped, and outer white space counts.")
        return notes

    def _with_system_prompt(self, example: Example) -> Example:
        if self.protocol == "paper":
            return example
        system = SYSTEM_PROMPT.format(instruction=SUBTASKS[example.tags["subtask"]].instruction)
        return replace(example, messages=[{"role": "system", "content": system}, *example.messages])

    def _chosen_subtasks(self) -> list[str]:
        return [subtask for subtask in SUBTASKS if subtask in self.subtasks and self._languages_of(subtask)]

    def _languages_of(self, subtask: str) -> list[str]:
        chosen = {*self.languages, BOTH_LANGUAGES} if len(set(self.languages)) > 1 else self.languages
        return [language for language in SUBTASKS[subtask].languages if language in chosen]

    def _examples_of(self, subtask: str, files: Files) -> list[Example]:
        """A sub-task's examples, shuffled, with the languages taking turns."""
        by_language = [read_examples(files, subtask, language) for language in self._languages_of(subtask)]
        for examples in by_language:
            random.Random(f"{self.seed} {subtask}").shuffle(examples)
        in_turn = [example for example in chain.from_iterable(zip_longest(*by_language)) if example]
        return in_turn[: self.examples_per_subtask] if self.sets_own_count() else in_turn

    def _sample(self) -> Path:
        from cutscore.benchmarks.fox.sample.writing import write_sample

        self._loaded["sample_version"] = SAMPLE_VERSION
        name = f"fox-sample-{SAMPLE_VERSION}-seed-{self.seed}"
        return cached_folder(name, lambda folder: write_sample(folder, self.seed))
