"""Reads a table's files into records, and checks them as a whole."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table import whole_task
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.columns import Columns, Header, header_search
from cutscore.benchmarks.table.records import Record, RecordReader
from cutscore.benchmarks.table.rewards import reward_class
from cutscore.benchmarks.table.spellings import Spellings
from cutscore.benchmarks.table.template import Template
from cutscore.benchmarks.table.values import CellError, as_json, read_cell
from cutscore.data.formats.cells import Row, fold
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
    """A whole table, read and checked. Its faults name the row; the caller adds the file."""

    def __init__(self, arguments: TableArguments, files: Sequence[Path]) -> None:
        self._arguments, self._files = arguments, files
        source = arguments.template or arguments.file_text("template_file")
        self.template = Template(source) if source else None
        self.system_prompt = arguments.system_prompt or arguments.file_text("system_prompt_file")
        self.reward = reward_class(arguments.reward)(arguments)
        self.columns, rows = self._read()
        if self.template:
            self.template.check(self.columns, rows)
        reader = self._reader()
        rows.reverse()  # each row is let go as its record is made
        self.records = [reader.record(rows.pop()) for _ in range(len(rows))]
        _refuse_totals(self.records, arguments.decimal_mark or ".")
        whole_task.refuse_unsent_columns(arguments, self.columns, self.template, self.records)
        texts = {f"the criterion {name!r}": str(given) for name, given in arguments.criteria.items()}
        texts["the system prompt"] = self.system_prompt or ""
        whole_task.refuse_unfilled_names(texts, self.columns, self.template, self.records)
        self.reward.prepare(self.records)
        taken = {"reward", *self.reward.further_metrics}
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
        if self._arguments.reward == "tool_call":
            raise InputError("a column holds text, and no calls for reward=tool_call; compare it with reward=json")
        columns, rows = self._read()
        column, reader = columns.header.named(name, "the model"), self._reader()
        if any(f"{column}.".startswith(f"{t}.") or t.startswith(f"{column}.") for t in columns.targets):
            raise InputError(f"{name!r} is the target's own column; name the one that holds the responses")
        if not columns.targets and column.partition(".")[0] == columns.messages:
            raise InputError(f"{name!r} holds the target; name another column, or give the argument target_column")
        return {reader.record(row).id: read_cell(row, column, partial(self._response, column)) for row in rows}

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

    def _read(self) -> tuple[Columns, list[Row]]:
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
        if sheet.is_grid:  # checked first, since a missing column is the likelier cause of rows that do not fit
            Columns(Header(sheet, []), arguments, needs_target=self.reward.needs_target)
        rows = list(sheet.rows)
        if not rows:
            raise InputError("it has a header but no rows" if sheet.names else "it is empty")
        if len(rows) == 1 and all(isinstance(cell, dict) and "0" in cell for cell in rows[0].cells.values()):
            raise InputError(f"it is one object that holds its columns; {SHAPE_ADVICE}")
        columns = Columns(Header(sheet, rows), arguments, needs_target=self.reward.needs_target)
        if columns.image and not arguments.has_image_files:
            raise InputError(
                f"it has the column {columns.image!r}, but images are read only beside a local table; "
                'save it as one, or set the argument image_column to "" to leave them out'
            )
        return columns, rows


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
