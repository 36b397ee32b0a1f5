"""The arguments of a table's benchmark, and the checks that each has an effect."""

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from cutscore import Benchmark
from cutscore.benchmarks.table.columns import Columns
from cutscore.benchmarks.table.reading import DELIMITED, TEXT
from cutscore.benchmarks.tabular.cells import fold
from cutscore.metrics.numbers import DecimalMark

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

# Each of these arguments has an effect only under one value of another, so it implies that value.
_IMPLIED = {
    "tag": ("parser", "tag"),
    "pattern": ("parser", "pattern"),
    "tolerance": ("reward", "numeric"),
    "decimal_mark": ("reward", "numeric"),
}
_SUFFIXES_OF_ARGUMENT = {"sheet": (".xlsx",), "delimiter": DELIMITED, "encoding": TEXT}


class TableArguments(Benchmark):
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

    @property
    def ignores_case(self) -> bool:
        return self.reward in ("label", "rouge_l") if self.ignore_case is None else self.ignore_case

    @cached_property
    def columns(self) -> Columns:
        return Columns(
            prompt=self.prompt_column,
            target=self.target_column,
            id=self.id_column,
            image=self.image_column,
            tags=self.tag_columns,
        )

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
