"""The benchmark that a table of prompts and targets stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from cutscore import Benchmark, Example, Image, InputError, Metric, Score, SetMetric
from cutscore.benchmarks.table.columns import Columns, fold
from cutscore.benchmarks.table.limits import MOST_CLASSES
from cutscore.benchmarks.table.numeric_targets import with_numeric_targets
from cutscore.benchmarks.table.reading import DELIMITED, TEXT, Record, Source, read_records, tidy
from cutscore.benchmarks.table.spellings import Spellings
from cutscore.metrics import parsers
from cutscore.metrics.classification import MACRO_F1_OF_PRESENT
from cutscore.metrics.numbers import DecimalMark, number_in
from cutscore.metrics.ordering import interleave
from cutscore.metrics.text import rouge_l, similarity, token_f1

TABLE_SUFFIXES = (*TEXT, ".xlsx", ".parquet")

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_TEXT_REWARDS = {
    "exact": lambda answer, target: float(answer == target),
    "contains": lambda answer, target: float(target in answer),
    "similarity": similarity,
    "rouge_l": rouge_l,
    "token_f1": token_f1,
}
_REWARD_METRICS = {
    "exact": Metric(binary=True, doc="The answer is the target"),
    "contains": Metric(binary=True, doc="The answer holds the target"),
    "similarity": Metric(doc="1 - edit distance / longer length"),
    "rouge_l": Metric(doc="ROUGE-L F1"),
    "token_f1": Metric(doc="F1 over the two sets of tokens"),
    "numeric": Metric(binary=True, doc="The answer is within the tolerance of the target"),
    "label": Metric(binary=True, doc="The answer is the target's class"),
}
# Each of these arguments has an effect only under one value of another, so it implies that value.
_IMPLIED = {
    "tag": ("parser", "tag"),
    "pattern": ("parser", "pattern"),
    "tolerance": ("reward", "numeric"),
    "decimal_mark": ("reward", "numeric"),
}
_SUFFIXES_OF_ARGUMENT = {"sheet": (".xlsx",), "delimiter": DELIMITED, "encoding": TEXT}


class Table(Benchmark):
    """Send each row's prompt, and score the answer against its target."""

    path: ClassVar[Path]

    prompt_column: _Name | None = None
    """The column of prompts; by default `prompt` or `question`."""
    target_column: _Name | None = None
    """The column of right answers; by default `target` or `answer`."""
    id_column: str | None = None
    """The column of unique ids; by default `id`, if there is one. Empty for none."""
    image_column: str | None = None
    """The column of image paths, from the table's folder; by default `image`, if there is one. Empty for none."""
    tag_columns: tuple[_Name, ...] = ()
    """Columns by which the results are sliced."""
    sheet: _Name | None = None
    """The sheet of a workbook; by default the only one that has the columns."""
    delimiter: str | None = None
    """The character between cells, or `tab`; by default whichever of , ; | and tab the header uses."""
    encoding: _Name | None = None
    """The encoding of a text file; by default UTF-8."""
    system_prompt: str | None = None
    """Sent before each prompt. Say here what form the answer must take."""
    parser: Literal["text", "tag", "box", "pattern"] = "text"
    """Where the answer is: the whole text, the last <answer> tag, the last \\boxed{}, or the pattern's last match."""
    tag: Annotated[str, Field(pattern=r"^[^<>/\s]+$")] | None = None
    """The name of the tag, in place of `answer`. Implies parser=tag."""
    pattern: Annotated[str, Field(min_length=1)] | None = None
    """A regular expression; its first group, if it has one, is the answer. Implies parser=pattern."""
    reward: Literal["exact", "contains", "similarity", "rouge_l", "token_f1", "numeric", "label"] = "exact"
    """How the answer is compared with the target."""
    ignore_case: bool | None = None
    """Whether letter case is ignored; by default only for label and rouge_l."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """How far a number may be from the target; by default 0. Implies reward=numeric."""
    decimal_mark: DecimalMark | None = None
    """Which of . and , is the decimal mark in a number like 1,234. Implies reward=numeric."""
    seed: int = 42
    """Decides the order of the examples."""

    def examples(self) -> Iterable[Example]:
        def strata(example: Example) -> list[str]:
            classes = [example.target] if self.reward == "label" else []
            return classes + [example.tags.get(tag, "") for tag in self.tag_columns]

        # Sorted first, so that sorting the table does not change which examples come first.
        examples = sorted(map(self._example, self._records), key=lambda example: example.id)
        return interleave(examples, strata, self.seed)

    def score(self, example: Example, text: str) -> Score:
        answer = tidy(self._parse(text) or "") or None
        if self.reward == "label":
            label = self._classes.find(answer) if answer else None
            right = float(label == example.target)
            return Score(reward=right, answer=label, metrics={"accuracy": right}, labels=[(example.target, label)])
        if answer is None:
            return Score(reward=0.0, answer=None)
        if self.reward == "numeric":
            number, target = (number_in(part, self.decimal_mark or ".") for part in (answer, example.target))
            if target is None:
                raise ValueError(f"the target {example.target!r} is not a number")
            if number is None:
                return Score(reward=0.0, answer=None)
            return Score(reward=float(abs(number - target) <= Fraction(str(self.tolerance or 0))), answer=answer)
        reward = _TEXT_REWARDS[self.reward](self._comparable(answer), self._comparable(example.target))
        return Score(reward=reward, answer=answer)

    def declared_metrics(self) -> Mapping[str, Metric | SetMetric]:
        reward = _REWARD_METRICS[self.reward]
        if self.reward != "label":
            return {"reward": reward}
        by_target = tuple(tag for tag in self.tag_columns if fold(tag) in self._columns.candidates["target"])
        f1 = SetMetric(formula=MACRO_F1_OF_PRESENT, doc="Macro F1 of the classes that occur", not_by=by_target)
        return {"reward": reward, "accuracy": reward, "f1": f1}

    def class_names(self) -> Sequence[str]:
        return self._classes.names if self.reward == "label" else ()

    def scoring_settings(self) -> Mapping[str, object]:
        return {
            "source": "local",
            "parser": self.parser,
            "tag": self.tag or "answer",
            "pattern": self.pattern,
            "reward": self.reward,
            "ignore_case": self._ignores_case,
            "tolerance": self.tolerance or 0.0,
            "decimal_mark": self.decimal_mark or ".",
        }

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        notes = [f"Source: the {len(self._records):,} rows of {self.path.name}."]
        classes = {"the targets": self._classes} if self.reward == "label" else {}
        for subject, spellings in (classes | {f"the tag {tag}": s for tag, s in self._tag_values.items()}).items():
            if pairs := [f"{label!r} as {name!r}" for label, name in spellings.merged.items()]:
                notes.append(f"Read in {subject}: {', '.join(pairs[:10])}{' and more' * (len(pairs) > 10)}.")
        for tag in self.tag_columns:
            if untagged := sum(tag not in example.tags for example in examples):
                notes.append(f"Examples with an empty {tag} cell, which are in none of its slices: {untagged:,}.")
        return notes

    def _parse(self, text: str) -> str | None:
        if self.pattern is not None:
            return parsers.matched(text, self.pattern)
        if self.parser == "tag":
            return parsers.tagged(text, self.tag or "answer")
        return parsers.boxed(text) if self.parser == "box" else parsers.final_text(text)

    def _comparable(self, text: str) -> str:
        # A no-break space comes with pasted text, and nobody can see that it differs.
        text = text.replace("\u00a0", " ").replace("\u202f", " ")
        return text.casefold() if self._ignores_case else text

    def _example(self, record: Record) -> Example:
        content: str | list[object] = record.prompt
        if record.image:
            content = [Image(path=record.image), *([{"type": "text", "text": record.prompt}] if record.prompt else [])]
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return Example(
            id=record.id,
            messages=[*system, {"role": "user", "content": content}],
            target=self._classes[record.target] if self.reward == "label" else str(record.target),
            tags={tag: self._tag_values[tag][value] for tag, value in record.tags.items()},
            data=record.prompt,
        )

    @property
    def _ignores_case(self) -> bool:
        return self.reward in ("label", "rouge_l") if self.ignore_case is None else self.ignore_case

    @cached_property
    def _columns(self) -> Columns:
        return Columns(
            prompt=self.prompt_column,
            target=self.target_column,
            id=self.id_column,
            image=self.image_column,
            tags=self.tag_columns,
        )

    @cached_property
    def _records(self) -> list[Record]:
        source = Source(
            path=self.path, columns=self._columns, sheet=self.sheet, delimiter=self.delimiter, encoding=self.encoding
        )
        try:
            records = read_records(source)
            return with_numeric_targets(records, self.decimal_mark) if self.reward == "numeric" else records
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None

    @cached_property
    def _classes(self) -> Spellings:
        classes = Spellings((record.target for record in self._records), ignore_case=self._ignores_case)
        if len(classes.names) > MOST_CLASSES:
            raise InputError(
                f"{self.path}: its targets are {len(classes.names):,} classes, over the limit of {MOST_CLASSES} for "
                "reward=label; use reward=exact"
            )
        return classes

    @cached_property
    def _tag_values(self) -> dict[str, Spellings]:
        return {
            tag: Spellings(
                (r.tags[tag] for r in self._records if tag in r.tags), ignore_case=self.ignore_case is not False
            )
            for tag in self.tag_columns
        }

    @model_validator(mode="before")
    @classmethod
    def _imply(cls, given: dict[str, Any]) -> dict[str, Any]:
        values = dict(given)
        for argument, (other, needed) in _IMPLIED.items():
            if given.get(argument) is not None and values.setdefault(other, needed) != needed:
                raise ValueError(f"{argument} has no effect with {other}={values[other]}; it needs {other}={needed}")
        return values

    @model_validator(mode="after")
    def _refuse_what_has_no_effect(self) -> Self:
        if self.parser == "pattern" and self.pattern is None:
            raise ValueError("parser=pattern needs the argument pattern")
        if (self.reward, self.ignore_case) in (("rouge_l", False), ("numeric", False), ("numeric", True)):
            raise ValueError(f"ignore_case={str(self.ignore_case).lower()} has no effect with reward={self.reward}")
        for argument, suffixes in _SUFFIXES_OF_ARGUMENT.items():
            if getattr(self, argument) is not None and self.path.suffix.lower() not in suffixes:
                raise ValueError(f"{argument} has no effect on {self.path.name}; it is for {', '.join(suffixes)}")
        if len(set(map(fold, self.tag_columns))) < len(self.tag_columns):
            raise ValueError("tag_columns names a column twice")
        return self

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", "\\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '" \r\n\0'):
            raise ValueError("give `tab`, or one character that is not a quote, a space or a line break")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("there is no such text encoding; try cp1252 or utf-16") from None
        return encoding

    @field_validator("pattern")
    @classmethod
    def _valid_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


def table_benchmark(path: Path) -> type[Benchmark]:
    """The benchmark of this file, named after it."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"{path} is not a table that cutscore reads; save it as one of {', '.join(TABLE_SUFFIXES)}")
    return _subclass(path.absolute())


@cache
def _subclass(file: Path) -> type[Table]:
    class FileTable(Table):
        __doc__ = f"The prompts and targets in {file.name}."
        name: ClassVar[str] = re.sub(r"[^\w-]+", "-", tidy(file.stem))
        path: ClassVar[Path] = file

    return FileTable
