"""The benchmark that a table of prompts and targets stands for."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from cutscore import Benchmark, Example, Image, InputError, Metric, Response, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.contents import Contents
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards import REWARDS, implied_reward, refuse_idle_arguments
from cutscore.benchmarks.table.values import gate_name, tidy
from cutscore.data.formats.cells import faults_in, fold
from cutscore.data.formats.reading import SUFFIXES, is_readable
from cutscore.metrics import parsers
from cutscore.metrics.numbers import last_number
from cutscore.metrics.ordering import interleave


class Table(TableArguments):
    """Send each row's prompt, and score the answer against its target."""

    location: ClassVar[str]
    """What messages call the table."""

    reward: str = Field(default="exact", description=f"How the answer is scored. One of: {', '.join(REWARDS)}.")

    @abstractmethod
    def files(self) -> Sequence[Path]:
        """The files that hold the rows."""

    def examples(self) -> Iterable[Example]:
        def strata(example: Example) -> list[str]:
            classes = [str(example.target)] if self.class_names() else []
            return classes + [example.tags.get(tag, "") for tag in self.tag_columns]

        # Sorted first, so that sorting the table does not change which examples come first.
        examples = sorted(map(self._example, self._contents.records), key=lambda example: example.id)
        return interleave(examples, strata, self.seed)

    def score_response(self, example: Example, response: Response) -> Score:
        reward = self._contents.reward
        if response.is_json and not reward.scores_objects:
            raise ValueError(
                f"the response is an object or list, which reward={self.reward} cannot score; return the answer's "
                "text or a cutscore.Response, or use reward=json or a reward function"
            )
        return reward.score(example, response, self._answer_in(response))

    def _judged_metrics(self) -> Iterable[str]:
        return ("reward",) if self.reward == "judge" else ()

    def _context_input(self) -> str | None:
        return self.context_column and fold(self.context_column)

    def _unfit_for_server(self) -> str | None:
        cause = self._contents.reward.unfit_for_server
        return cause and f"{self.location}: {cause}"

    def _cells_read(self, example: Example) -> Mapping[str, str]:
        template = self._contents.template
        return template.cells_read(example.inputs) if template else {}

    def _scorer_inputs(self, example: Example) -> object:
        return self._contents.reward.scorer_inputs(example)

    def logged_responses(self, column: str) -> Mapping[str, str | None]:
        contents = self._contents
        with faults_in(self.location):
            return contents.responses(column)

    def declared_metrics(self) -> Mapping[str, Metric | SetMetric]:
        reward = self._contents.reward
        return {"reward": reward.metric, **reward.further_metrics}

    def class_names(self) -> Sequence[str]:
        return self._contents.reward.class_names

    def scoring_settings(self) -> Mapping[str, object]:
        return {
            "source": "local",
            "parser": self.parser,
            "tag": self.tag or "answer",
            "pattern": self.pattern,
            "reward": self.reward,
            "ignore_case": self._contents.reward.ignores_case,
            "tolerance": self.tolerance or 0.0,
            "decimal_mark": self.decimal_mark or ".",
            **self._contents.reward.settings,
        }

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        contents = self._contents
        notes = [f"Source: the {len(contents.records):,} rows of {self.title}.", *contents.reward.notes]
        notes += [note for tag, values in contents.tag_values.items() for note in values.notes(f"the tag {tag}")]
        for tag in self.tag_columns:
            if untagged := sum(tag not in example.tags for example in examples):
                notes.append(f"Examples with an empty {tag} cell, which are in none of its slices: {untagged:,}.")
        return notes

    def report_warnings(self) -> Sequence[str]:
        if self._contents.columns.ids:
            return []
        firsts: dict[str, Record] = {}
        for record in self._contents.records:
            first = firsts.setdefault(record.id.partition("-")[0], record)
            if (first.target, first.inputs) != (record.target, record.inputs):
                return [
                    f"In {self.title}, {first.place} and {record.place} share a prompt and differ in other cells, so "
                    "only their order tells them apart; give the argument id_column, which may be a list of columns."
                ]
        return []

    @model_validator(mode="before")
    @classmethod
    def _imply_reward_and_parser(cls, given: dict[str, Any]) -> dict[str, Any]:
        values = dict(given)
        if reward := implied_reward(given):
            values.setdefault("reward", reward)
        for name in ("tag", "pattern"):
            if given.get(name) is not None and (parser := values.setdefault("parser", name)) != name:
                raise ValueError(f"{name} has no effect with parser={parser}; it needs parser={name}")
        if values.get("reward") == "math":
            values.setdefault("parser", "box")
        return values

    @model_validator(mode="after")
    def _refuse_what_the_reward_ignores(self) -> Self:
        refuse_idle_arguments(self.reward, dict(self))
        return self

    def _answer_in(self, response: Response) -> str | None:
        text = response.text
        match self.parser:
            case "pattern":
                answer = parsers.matched(text, self.pattern or "")
            case "tag":
                answer = parsers.tagged(text, self.tag or "answer")
            case "box":
                answer = self._contents.reward.in_box(text)
            case "last_number":
                # Where the response broke off, the last number is only a step of its working.
                broke_off = response.ending in ("cut off", "filtered")
                answer = None if broke_off else last_number(parsers.final_text(text) or "")
            case "text":
                answer = parsers.final_text(text)
        return tidy(answer or "") or None

    def _example(self, record: Record) -> Example:
        contents = self._contents
        content: Any = record.prompt
        if record.image:
            content = [Image(path=record.image), *([{"type": "text", "text": content}] if content else [])]
        chat = record.prompt if isinstance(record.prompt, list) else [{"role": "user", "content": content}]
        system = [{"role": "system", "content": contents.system_prompt}] if contents.system_prompt else []
        criteria = contents.reward.criteria
        return Example(
            id=record.id,
            messages=system + chat,
            target=contents.reward.target(record),
            tags={tag: contents.tag_values[tag][value] for tag, value in record.tags.items()},
            cluster=record.cluster,
            data=record.data,
            inputs=record.inputs,
            criteria={**criteria, "criterion": record.criterion} if record.criterion else criteria,
            tools=record.tools,
        )

    @cached_property
    def _contents(self) -> Contents:
        files = self.files()
        with faults_in(self.location):
            self.refuse_idle_file_arguments(files[0])
            return Contents(self, files)


def table_name(file: Path) -> str:
    """The name of the benchmark in this file."""
    return gate_name(Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem)


@cache
def table_benchmark(file: Path, project: Path) -> type[Benchmark]:
    """The benchmark of this file, named after it. Files and modules that its arguments name may be in `project`."""
    if not is_readable(file):
        raise InputError(f"{file} is not a table that cutscore reads; save it as one of {', '.join(SUFFIXES)}")

    class FileTable(Table):
        __doc__ = f"The prompts and targets in {file.name}."
        name: ClassVar[str] = table_name(file)
        title: ClassVar[str] = file.name
        location: ClassVar[str] = str(file)
        folder: ClassVar[Path] = file.parent
        root: ClassVar[Path] = project

        def files(self) -> Sequence[Path]:
            return [file]

    return FileTable
