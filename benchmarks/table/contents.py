"""What a table holds: its records, and what a report should say of them."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table import whole_task
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.columns import Header, find_columns, header_search
from cutscore.benchmarks.table.records import Record, RecordReader
from cutscore.benchmarks.table.rewards import reward_class
from cutscore.benchmarks.table.spellings import Spellings
from cutscore.benchmarks.table.template import Template
from cutscore.benchmarks.table.values import CellError, as_json, read_cell
from cutscore.data.formats.cells import Row, fold, is_blank
from cutscore.data.formats.data_file import LIMITS, DataFile
from cutscore.data.formats.json_objects import SHAPE_ADVICE
from cutscore.data.formats.paths import ABSENT, cell_at
from cutscore.data.formats.reading import read_parts
from cutscore.metrics.numbers import DecimalMark, number_in

_TOTALS = {"total", "total:", "totals", "grand total", "sum"}
_ENCODING_ADVICE = (
    ", or give the argument encoding, such as cp1252 for Excel's plain 'CSV' or utf-16 for its 'Unicode Text'"
)


class Contents:
    """Reads and checks the whole table. Its faults name the row; the caller adds the file."""

    def __init__(self, arguments: TableArguments, files: Sequence[Path]) -> None:
        self._arguments, self._files = arguments, files
        source = arguments.template or arguments.file_text("template_file")
        self.template = Template(source) if source else None
        self.system_prompt = arguments.system_prompt or arguments.file_text("system_prompt_file")
        self.reward = reward_class(arguments.reward)(arguments)
        header, rows = self._read()
        if self.template:
            self.template.check(header, self.columns.targets, rows)
        reader = self._reader()
        rows.reverse()  # each row is let go as its record is made
        self.records = [reader.record(rows.pop()) for _ in range(len(rows))]
        _refuse_totals(self.records, arguments.decimal_mark or ".")
        whole_task.refuse_unsent_columns(arguments, header, self.columns, self.template, self.records)
        texts = {f"the criterion {name!r}": str(given) for name, given in arguments.criteria.items()}
        texts["the system prompt"] = self.system_prompt or ""
        whole_task.refuse_unfilled_names(texts, header, self.columns, self.template, self.records)
        self.reward.prepare(self.records)
        taken = {"reward", *self.reward.further_metrics()}
        if arguments.criteria_column:
            taken.add("criterion")
        if clashes := sorted(taken & arguments.criteria.keys()):
            raise InputError(f"criteria names {clashes[0]!r}, which is already a metric; give it another name")
        self.tag_values = {
            tag: Spellings(
                (record.tags[tag] for record in self.records if tag in record.tags),
                ignore_case=arguments.ignore_case is not False,
            )
            for tag in arguments.tag_columns
        }

    def responses(self, name: str) -> dict[str, str | None]:
        """Each example's response in this column. The file is read again, since records hold only tidied cells."""
        if not self.reward.needs_text:
            reward = self._arguments.reward
            raise InputError(f"a column holds text, and no calls for reward={reward}; compare it with reward=json")
        header, rows = self._read()
        column, reader = header.named(name, "the model"), self._reader()
        if any(f"{column}.".startswith(f"{t}.") or t.startswith(f"{column}.") for t in self.columns.targets):
            raise InputError(f"{name!r} is the target's own column; name the one that holds the responses")
        if (messages := self.columns.messages) and not self.columns.targets and column.partition(".")[0] == messages:
            raise InputError(f"{name!r} holds the target; name another column, or give the argument target_column")
        return {reader.record(row).id: read_cell(row, column, partial(self._response, column)) for row in rows}

    def warnings(self) -> Iterator[str]:
        name, columns = self._arguments.title, self.columns
        if not columns.ids and (pair := _sharing_a_prompt(self.records)):
            yield (
                f"In {name}, {pair} share a prompt and differ in other cells, so only their order tells them apart; "
                "give the argument id_column, which may be a list of columns."
            )
        chats = (record.prompt for record in self.records if isinstance(record.prompt, list))
        if self.system_prompt and any(chat[0]["role"] in ("system", "developer") for chat in chats):
            yield f"Rows of {name} have a system message of their own, which is sent after the system prompt."

    def _response(self, column: str, cell: Any) -> str | None:
        if cell is None or cell is ABSENT:
            return None
        if path := _path_to_reply(cell):
            raise CellError(f"holds a chat; its text is column:{column}.{path}")
        if isinstance(cell, list | dict) and not self.reward.scores_objects:
            raise CellError(
                f"holds an object or list, which reward={self._arguments.reward} cannot score; "
                f"name the answer's text, as in column:{column}.KEY, or use reward=json"
            )
        return str(cell) if isinstance(cell, str) else json.dumps(as_json(cell), ensure_ascii=False)

    def _reader(self) -> RecordReader:
        return RecordReader(self._arguments, self.columns, self.template, self.reward)

    def _read(self) -> tuple[Header, list[Row]]:
        arguments, read_by_template = self._arguments, self.template.names if self.template else []
        file = DataFile(
            path=self._files[0],
            limits=LIMITS,
            search=header_search(arguments, read_by_template),
            delimiter=arguments.delimiter,
            sheet=arguments.sheet,
            records_key=arguments.records_key,
            encoding=arguments.encoding or "utf-8",
            encoding_advice=_ENCODING_ADVICE,
        )
        sheet = read_parts(file, self._files[1:])
        rows: list[Row] = []
        header = Header(sheet, rows)
        try:
            rows.extend(sheet.rows)
        except InputError:
            if header.is_grid:  # a missing column is the likelier cause of rows that do not fit
                find_columns(header, arguments, needs_target=self.reward.needs_target)
            raise
        if sheet.names is None:
            header = Header(sheet, rows)
            if not rows:
                raise InputError("it is empty")
            if len(rows) == 1 and all(isinstance(cell, dict) and "0" in cell for cell in rows[0].cells.values()):
                raise InputError(f"it is one object that holds its columns; {SHAPE_ADVICE}")
        self.columns = columns = find_columns(header, arguments, needs_target=self.reward.needs_target)
        if columns.image and not arguments.has_image_files:
            raise InputError(
                f"it has the column {columns.image!r}, but images are read only beside a local table; "
                'save it as one, or set the argument image_column to "" to leave them out'
            )
        if file.suffix == ".parquet":
            used = [columns.prompt, columns.messages, columns.image, *columns.ids, *columns.targets]
            used += [*columns.tags.values(), *map(fold, read_by_template)]
            rows = [row for row in rows if not all(is_blank(cell_at(row.cells, name)) for name in used if name)]
        if not rows:
            raise InputError("it has a header but no rows")
        return header, rows


def _refuse_totals(records: Sequence[Record], mark: DecimalMark) -> None:
    """Raises InputError if the last row asks no more than `Total`, and its target is the sum of the others."""
    if len(records) < 3 or fold(records[-1].data or records[-1].id) not in _TOTALS:
        return
    targets = [record.target.values() if isinstance(record.target, dict) else [record.target] for record in records]
    for column in zip(*targets, strict=False):
        *parts, total = (number_in(str(cell), mark) for cell in column)
        # A sheet may show its numbers rounded.
        if total is not None and abs(sum(filter(None, parts)) - total) * 100 < abs(total):
            raise InputError(f"{records[-1].place} is a row of totals; remove it or, if it is an example, move it up")


def _path_to_reply(cell: Any) -> str | None:
    """Where a logged message or completion has its text. Scored as JSON, either would always be wrong."""
    places = {"content": "role", "choices.0.message.content": "choices.0.message.role"}
    return next((path for path, role in places.items() if cell_at(cell, role) == "assistant"), None)


def _sharing_a_prompt(records: Sequence[Record]) -> str | None:
    """The places of the first two rows that do, and differ."""
    firsts: dict[str, Record] = {}
    for record in records:
        first = firsts.setdefault(record.id.partition("-")[0], record)
        if first is not record and (first.target, first.inputs) != (record.target, record.inputs):
            return f"{first.place} and {record.place}"
    return None
