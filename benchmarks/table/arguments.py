"""The arguments of a table's benchmark, and the checks that each has an effect."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from cutscore import Benchmark, InputError
from cutscore.benchmarks.table.values import tidy
from cutscore.data.formats.data_file import format_suffix
from cutscore.data.formats.reading import DELIMITED, JSON
from cutscore.metrics.numbers import DecimalMark

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Text = Annotated[str, Field(min_length=1)]
_NameOrEmpty = Annotated[_Name | None, BeforeValidator(lambda name: name or None)]

_RIVALS = [
    ("template", "template_file"),
    ("system_prompt", "system_prompt_file"),
    ("prompt_column", "messages_column"),
    ("choice_columns", "choices_column"),
    ("tools", "tools_column"),
    ("target_columns", "target_column"),
    ("target_columns", "target_pattern"),
    ("target_columns", "target_separator"),
]
_SUFFIXES_OF_ARGUMENT = {
    "sheet": (".xlsx",),
    "delimiter": DELIMITED,
    "encoding": (*DELIMITED, *JSON),
    "columns": (*DELIMITED, ".xlsx"),
    "records_key": JSON,
}


class _HiddenAttribute:
    def __get__(self, *_: object) -> None:
        raise AttributeError("schema")


class _WithoutSchemaMethod(Benchmark):
    """Frees the name of pydantic's deprecated method for an argument."""


type.__setattr__(_WithoutSchemaMethod, "schema", _HiddenAttribute())


class TableArguments(_WithoutSchemaMethod):
    """How a table is read and scored. What depends on the reward is checked by `Table`."""

    title: ClassVar[str]
    """What reports call the table."""
    folder: ClassVar[Path]
    """Where the files that its arguments and cells name are looked for first."""
    root: ClassVar[Path]
    """The project's folder, where they are looked for next."""
    has_image_files: ClassVar[bool] = True
    argument_headings: ClassVar[Mapping[str, str]] = {
        "columns": "the file",
        "id_column": "the rows",
        "prompt_column": "the prompt",
        "target_column": "the target",
        "parser": "the answer",
        "reward": "the score",
    }

    columns: tuple[_Name, ...] = ()
    """The columns' names, for a file with no header."""
    records_key: _Name | None = None
    """The key of a JSON object that holds the rows; by default the only one with a list of objects."""
    sheet: _Name | None = None
    """The sheet of a workbook; by default the only one that has the columns."""
    delimiter: str | None = None
    """The character between cells, or `tab`; by default whichever of , ; | and tab the header uses."""
    encoding: _Name | None = None
    """The encoding of a text file; by default UTF-8."""

    id_column: str | tuple[_Name, ...] | None = None
    """The column, or list of columns, of unique ids; by default `id`, if there is one. Empty for none."""
    tag_columns: tuple[_Name, ...] = ()
    """Columns by which the results are sliced."""
    cluster_column: _Name | None = None
    """Rows that share a value here count as dependent."""
    seed: int = 42
    """Decides the order of the examples."""

    prompt_column: _Name | None = None
    """The column of prompts; by default `prompt` or `question`. Any column may be a path, such as `answers.text`."""
    messages_column: _Name | None = None
    """The column of chat messages; by default `messages`, where there is no prompt column."""
    template: _Text | None = None
    """The user's message, as Jinja over the row: {{ subject }}, {{ row["Ticket text"] }}."""
    template_file: _Name | None = None
    """The template, from a file."""
    system_prompt: str | None = None
    """Sent before each prompt. Say here what form the answer must take."""
    system_prompt_file: _Name | None = None
    """The system prompt, from a file."""
    choice_columns: tuple[_Name, ...] = ()
    """The columns of the options, which follow the prompt as lines `A. text`. Implies reward=choice."""
    choices_column: _NameOrEmpty = None
    """The same, for one column that holds a list. Empty to leave out columns that look like options."""
    tools: _NameOrEmpty = None
    """A JSON file of OpenAI tool definitions, sent with each request."""
    tools_column: _NameOrEmpty = None
    """The same, from a column. Empty to leave out a column `tools` or `functions`."""
    image_column: str | None = None
    """The column of image paths, from the table's folder; by default `image`, if there is one. Empty for none."""

    target_column: _Name | None = None
    """The column of right answers; by default `target` or `answer`, or else a final assistant message."""
    target_columns: tuple[_Name, ...] = ()
    """Columns that together are the target object. Implies reward=json."""
    target_pattern: _Text | None = None
    """A regular expression whose last match in the cell, or its first group, is the target."""
    target_separator: _Text | None = None
    """Splits a cell into several right answers."""
    first_index: Annotated[int, Field(ge=0, le=1)] | None = None
    """0 or 1: the index of the first option, where targets are indices. Implies reward=choice."""

    parser: Literal["text", "tag", "box", "pattern", "last_number"] = "text"
    """Where the answer is: the whole text, or the last <answer> tag, \\boxed{}, match of the pattern or number.

    Under reward=math the default is box.
    """
    tag: Annotated[str, Field(pattern=r"^[^<>/\s]+$")] | None = None
    """The name of the tag, in place of `answer`. Implies parser=tag."""
    pattern: _Text | None = None
    """A regular expression; its first group, if it has one, is the answer. Implies parser=pattern."""

    reward: str = "exact"
    ignore_case: bool | None = None
    """Whether letter case is ignored; by default only for label, rouge_l and qa."""
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """How far a number may be from the target; by default 0. Implies reward=numeric."""
    decimal_mark: DecimalMark | None = None
    """Which of . and , is the decimal mark in a number like 1,234. Alone, it implies reward=numeric."""
    schema: _Name | None = None  # type: ignore[assignment]
    """A JSON Schema file that the answer should fit, for reward=json or parsed. Implies the first."""
    criteria: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], _Name | dict[str, Any]] = Field(default_factory=dict)
    """Questions for the judge, where yes is good, as a JSON object. Each name becomes a metric.

    One may be an object, with its "question" and "scale": [1, 5] or "versus": "baseline".
    """
    criteria_column: _Name | None = None
    """A column with a question for each row. Its metric is `criterion`."""
    context_column: _Name | None = None
    """A column with the text, or a list of texts, that the answer should rest on. The judge sees it."""

    def refuse_idle_file_arguments(self, file: Path) -> None:
        """Raises InputError if an argument is for another format than this file's."""
        for argument, suffixes in _SUFFIXES_OF_ARGUMENT.items():
            if getattr(self, argument) and format_suffix(file) not in suffixes:
                raise InputError(f"{argument} has no effect on {file.name}; it is for {', '.join(suffixes)}")

    def is_turned_off(self, *arguments: str) -> bool:
        """Whether one of these arguments was given, and empty."""
        return any(name in self.model_fields_set and not getattr(self, name) for name in arguments)

    def file_text(self, argument: str) -> str | None:
        """What the file holds that an argument names."""
        if (name := getattr(self, argument)) is None:
            return None
        folders = dict.fromkeys([self.folder, self.root])
        for folder in folders:
            try:
                text = tidy((folder / name).read_text("utf-8-sig"))
            except FileNotFoundError:
                continue
            except (OSError, ValueError) as error:
                raise InputError(f"{argument} names {name!r}, which cannot be read as UTF-8: {error}") from None
            if not text:
                raise InputError(f"{argument} names {name!r}, which is empty")
            return text
        raise InputError(f"{argument} names the file {name!r}, which is not in {' or '.join(map(str, folders))}")

    @model_validator(mode="after")
    def _refuse_what_has_no_effect(self) -> Self:
        if self.parser == "pattern" and self.pattern is None:
            raise ValueError("parser=pattern needs the argument pattern")
        for argument, rival in _RIVALS:
            if getattr(self, argument) and getattr(self, rival):
                raise ValueError(f"give {argument} or {rival}, not both")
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

    @field_validator("pattern", "target_pattern")
    @classmethod
    def _valid_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern
