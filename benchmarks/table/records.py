"""Turns the rows of a file into checked records."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Protocol

from cutscore import InputError
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.chat import read_messages, read_tools
from cutscore.benchmarks.table.columns import Columns
from cutscore.benchmarks.table.targets import each_target, field_target
from cutscore.benchmarks.table.template import Template
from cutscore.benchmarks.table.values import CellError, as_json, as_text, decoded, read_cell, text_at, tidy
from cutscore.data.formats.cells import Row
from cutscore.data.formats.paths import cell_at, replaced

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_CANONICAL = json.JSONEncoder(sort_keys=True, default=repr)


@dataclass(kw_only=True, slots=True)
class Record:
    """One row of a table, read and checked."""

    place: str
    id: str
    prompt: str | list[dict[str, Any]]
    """The user's message, or the whole chat."""
    data: str
    target: Any
    image: Path | None
    options: Sequence[str]
    tags: Mapping[str, str]
    cluster: str | None
    inputs: Mapping[str, Any]
    criterion: str
    tools: Sequence[Mapping[str, Any]]


class TargetReader(Protocol):
    """The part of a reward that reads targets."""

    needs_target: bool

    def read_target(self, cell: Any) -> Any: ...
    def read_reply(self, message: Mapping[str, Any]) -> Any: ...


class RecordReader:
    """Reads one table's rows, in order."""

    def __init__(
        self, arguments: TableArguments, columns: Columns, template: Template | None, reward: TargetReader
    ) -> None:
        self._shared_tools = _tools_in_file(arguments)
        self._arguments, self._columns, self._template, self._reward = arguments, columns, template, reward
        self._repeats: Counter[str] = Counter()
        self._places: dict[str, str] = {}

    def record(self, row: Row) -> Record:
        columns, cells = self._columns, row.cells
        for column in columns.targets:
            cells = replaced(cells, column)
        image = text_at(row, columns.image).replace("\\", "/")
        if columns.prompt and isinstance(cell_at(cells, columns.prompt), list):
            raise InputError(
                f"in {row.place}, the column {columns.prompt!r} holds a list, not text; "
                f"if it is a chat, give the argument messages_column={columns.prompt}"
            )
        key, reply = str(text_at(row, columns.prompt)), None  # the key is what the row's id and data are made from
        prompt: str | list[dict[str, Any]] = key
        if columns.messages:
            prompt, reply = read_cell(row, columns.messages, self._chat)
            cells = replaced(cells, columns.messages, prompt)
            key = _CANONICAL.encode(prompt)
        elif columns.prompt and not (key or image or (self._template and columns.ids)):
            raise InputError(f"{row.place} has an empty prompt, in the column {columns.prompt!r}")
        options, inputs = self._options(row), _inputs(cells)
        target, row_id = self._target(row, reply), self._id(row, key, image)
        # Shuffled, or the right option would always have the same letter. A template shows them in its own order.
        if columns.target in columns.options and not self._template:
            right = text_at(row, columns.target)
            options = sorted(options, key=lambda option: _digest(f"{row_id}\0{option}"))
            target = [letter for letter, option in zip(ascii_uppercase, options, strict=False) if option == right]
        tools = read_cell(row, columns.tools, read_tools) if columns.tools else ()
        if columns.context:  # only checked, since the run takes the texts from the inputs
            read_cell(row, columns.context, lambda cell: list(map(as_text, each_target(cell))))
        if self._template:
            prompt = self._template.render(row.place, cells)
            if not (prompt or image):
                raise InputError(f"in {row.place}, the template gives an empty prompt; fill the cells that it reads")
        elif columns.messages and (options or image):
            advice = "give a template" if options else 'set the argument image_column to ""'
            raise InputError(f"{row.place} has chat messages, to which neither options nor an image is added; {advice}")
        elif options:
            prompt = lettered_question(key, options)
        return Record(
            place=row.place,
            id=row_id,
            prompt=prompt,
            data=self._data(key if columns.prompt or columns.messages else row_id, options, tools),
            target=target,
            image=_image_file(self._arguments.folder, image, row.place) if image else None,
            options=options,
            tags={tag: value for tag, column in columns.tags.items() if (value := text_at(row, column))},
            cluster=text_at(row, columns.cluster) or None,
            inputs=inputs,
            criterion=str(text_at(row, columns.criteria)),
            tools=tools or self._shared_tools,
        )

    def _chat(self, cell: Any) -> tuple[list[dict[str, Any]], Any]:
        """The messages to send, and the target if the last of them is that."""
        messages = read_messages(cell)
        if self._columns.targets or messages[-1]["role"] != "assistant":
            return messages, None
        if len(messages) == 1:
            raise CellError("holds the assistant's message alone; put the user's before it")
        return messages[:-1], self._reward.read_reply(messages[-1])

    def _target(self, row: Row, reply: Any) -> Any:
        columns = self._columns
        if columns.fields:
            return {name: read_cell(row, column, field_target) for name, column in columns.fields.items()}
        target = read_cell(row, columns.target, self._reward.read_target) if columns.target else reply
        if target is None and self._reward.needs_target:
            if columns.target:
                raise InputError(f"{row.place} has an empty target, in the column {columns.target!r}")
            raise InputError(
                f"in {row.place}, the column {columns.messages!r} does not end with the assistant's text, which would "
                "be the target; add it, or give the argument target_column, or reward=tool_call for calls, "
                "or reward=parsed, which needs no target"
            )
        return target

    def _options(self, row: Row) -> Sequence[str]:
        columns = self._columns
        if not (columns.choices or columns.options):
            return ()
        listed = read_cell(row, columns.choices, listed_options) if columns.choices else []
        options = listed or [str(text_at(row, column)) for column in columns.options]
        while options and not options[-1]:
            options.pop()
        if "" in options:
            at = options.index("")
            raise InputError(
                f"{row.place} has an empty option before a filled one, in the column "
                f"{columns.choices or columns.options[at]!r}; fill it, or move the others up"
            )
        if not 2 <= len(options) <= len(ascii_uppercase):
            where = columns.choices or ", ".join(columns.options)
            raise InputError(f"{row.place} needs 2 to 26 options, but has {len(options)} in {where!r}")
        return options

    def _id(self, row: Row, key: str, image: str) -> str:
        if self._columns.ids:
            parts = [text_at(row, column) for column in self._columns.ids]
            if not any(parts):
                raise InputError(f"{row.place} has an empty id, in the column {self._columns.ids[0]!r}")
            row_id = str("/".join(parts))
        else:  # not the row's number, with which saved responses would meet the wrong rows once the table was sorted
            row_id = id_from_prompt(key, image)
            self._repeats[row_id] += 1
            if self._repeats[row_id] > 1:
                row_id += f"-{self._repeats[row_id]}"
        if row_id in self._places:
            raise InputError(
                f"{row.place} repeats the id {row_id!r} of {self._places[row_id]}; give each row its own, "
                'or set the argument id_column to another column, to a list of columns or to ""'
            )
        self._places[row_id] = row.place
        return row_id

    def _data(self, key: str, options: Sequence[str], tools: Sequence[Mapping[str, Any]]) -> str:
        """The example's `data`. It is the prompt itself where that is all the input, as run folders expect."""
        parts = [*options, *map(_CANONICAL.encode, tools)]
        return _digest("\0".join([key, *parts]))[:16] if parts or self._columns.messages else key


def _tools_in_file(arguments: TableArguments) -> Sequence[Mapping[str, Any]]:
    try:
        return read_tools(arguments.file_text("tools")) or ()
    except CellError as error:
        raise InputError(f"the file {arguments.tools}, which the argument tools names, {error}") from None


def lettered_question(question: str, options: Sequence[str]) -> str:
    """The question, and then a line `A. text` for each option."""
    lines = (f"{letter}. {text}" for letter, text in zip(ascii_uppercase, options, strict=False))
    return "\n".join([question, *lines]).strip()


def listed_options(cell: Any) -> list[str]:
    """The options in a cell that holds a list. Raises CellError."""
    options = decoded(cell, 'a list such as ["red", "green"]')
    if isinstance(options, dict):
        if [key.upper() for key in options] != list(ascii_uppercase[: len(options)]):
            keys = ", ".join(list(options)[:10])[:200]
            raise CellError(f"holds an object, not a list of options; name one of its keys after a dot: {keys}")
        options = options.values()
    return [str(as_text(option)) for option in options]


def _inputs(cells: Mapping[str, Any]) -> dict[str, Any]:
    inputs = {}
    for name, cell in cells.items():
        if type(cell) is str:
            inputs[name] = tidy(cell)
        else:
            with suppress(CellError):  # a fault only in a column that is used
                inputs[name] = as_json(cell)
    return inputs


def id_from_prompt(prompt: str, image: str = "") -> str:
    """The id of a row that has none of its own."""
    return _digest(f"{prompt}\0{image}")[:12]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _image_file(folder: Path, name: str, place: str) -> Path:
    path = folder / name
    # Path.is_file raises on a name that is too long.
    if path.suffix.lower() not in _IMAGE_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"{place} names the image {name[:200]!r}, but {folder} has no such {'/'.join(_IMAGE_SUFFIXES)} file; "
            'give a path from that folder, or set the argument image_column to ""'
        )
    return path
