"""The fox benchmark: its arguments, prompt and parser."""

import random
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

from pydantic import Field, PrivateAttr, model_validator

from cutscore import Benchmark, Example, Metric, Score
from cutscore.benchmarks.fox.files import ZIP_NAME, Files
from cutscore.benchmarks.fox.records import FoxRecord, read_records
from cutscore.benchmarks.fox.rubric import METRICS_BY_REWARD, measure, page_number
from cutscore.benchmarks.fox.sample import SAMPLE_VERSION
from cutscore.benchmarks.fox.subtasks import BOTH_LANGUAGES, SUBTASKS, Language, SubtaskName
from cutscore.data.cache import cached_folder
from cutscore.data.source import locate, source_kind, source_note
from cutscore.metrics.ordering import interleave
from cutscore.metrics.parsers import boxed, final_text

HUB_NAME = "ucaslcl/Fox_benchmark_data"
SYSTEM_PROMPT = (
    "You read images of document pages. A box is [x1, y1, x2, y2] and a point is [x, y]. Each axis runs from 0 to 1000 "
    "across the page, from its top left corner. {instruction} Reply with the answer alone, without comment or Markdown."
)
BOX_REQUEST = r"Give the page's number in \boxed{}."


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
    subtasks: tuple[SubtaskName, ...] = Field(default=get_args(SubtaskName), min_length=1)
    """The sub-tasks to run. Only their files need exist."""
    languages: tuple[Language, ...] = Field(default=get_args(Language), min_length=1)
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
        files = Files(self._source_path())
        records = [record for subtask in self._chosen_subtasks() for record in self._records_of(subtask, files)]
        return [
            Example(
                id=record.id,
                messages=self._messages(record),
                target=record.label,
                tags={"subtask": record.subtask, "language": record.language},
                cluster=record.pages,
                data=record.question,
            )
            for record in interleave(records, lambda record: (record.subtask, record.language), self.seed)
        ]

    def score(self, example: Example, text: str) -> Score:
        reward = SUBTASKS[example.tags["subtask"]].reward
        answer = self._answer(text, reward)
        if answer is None:
            return Score(reward=0.0, metrics=dict.fromkeys(METRICS_BY_REWARD[reward], 0.0), answer=None)
        metrics = measure(reward, answer, example.target, as_paper=self.protocol == "paper")
        return Score(reward=metrics[reward], metrics=metrics, answer=answer)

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

    def _messages(self, record: FoxRecord) -> list[dict[str, Any]]:
        question = record.question.replace("<image>", "").strip()
        if record.subtask == "cross_page_vqa":
            question += f"\n{BOX_REQUEST}"
        user = {"role": "user", "content": [*record.images, {"type": "text", "text": question}]}
        if self.protocol == "paper":
            return [user]
        system = SYSTEM_PROMPT.format(instruction=SUBTASKS[record.subtask].instruction)
        return [{"role": "system", "content": system}, user]

    def _answer(self, text: str, reward: str) -> str | None:
        if reward == "accuracy_reward":
            page = page_number(boxed(text) or "")
            return None if page is None else str(page)
        final = final_text(text)
        return final.strip() if final and self.protocol == "standard" else final

    def _chosen_subtasks(self) -> list[str]:
        return [subtask for subtask in SUBTASKS if subtask in self.subtasks and self._languages_of(subtask)]

    def _languages_of(self, subtask: str) -> list[str]:
        chosen = {*self.languages, BOTH_LANGUAGES} if len(set(self.languages)) > 1 else self.languages
        return [language for language in SUBTASKS[subtask].languages if language in chosen]

    def _records_of(self, subtask: str, files: Files) -> list[FoxRecord]:
        by_language = [read_records(files, subtask, language) for language in self._languages_of(subtask)]
        for records in by_language:
            random.Random(f"{self.seed} {subtask}").shuffle(records)
        in_turn = [record for record in chain.from_iterable(zip_longest(*by_language)) if record]
        return in_turn[: self.examples_per_subtask] if self.sets_own_count() else in_turn

    def _source_path(self) -> Path:
        path, commit = locate(self.source, repo=HUB_NAME, revision=self.revision, pattern=ZIP_NAME, sample=self._sample)
        if commit:
            self._loaded["revision"] = commit
        return path

    def _sample(self) -> Path:
        from cutscore.benchmarks.fox.sample.writing import SampleWriter

        self._loaded["sample_version"] = SAMPLE_VERSION
        name = f"fox-sample-{SAMPLE_VERSION}-seed-{self.seed}"
        return cached_folder(name, lambda folder: SampleWriter(folder, self.seed).write())
