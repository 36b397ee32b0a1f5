"""Turns the objects of a JSON file into rows of text."""

import json
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table.columns import Columns, Sheet
from cutscore.benchmarks.tabular.cells import Cell, Row, Unreadable
from cutscore.benchmarks.tabular.json_objects import SHAPE_ADVICE, read_objects
from cutscore.benchmarks.tabular.text_file import TextFile


def read_json(file: TextFile, columns: Columns) -> Sheet:
    rows = [Row(place, {name: _cell(value) for name, value in cells.items()}) for place, cells in read_objects(file)]
    if not rows:
        raise InputError("it is empty")
    if len(rows) == 1 and all(isinstance(cell, Unreadable) for cell in rows[0].cells.values()):
        raise InputError(f"it is one object that holds lists or objects; {SHAPE_ADVICE}")
    names = dict.fromkeys(name for row in rows for name in row.cells)
    return Sheet(columns.roles(list(names), "the file"), rows)


def _cell(value: Any) -> Cell:
    if isinstance(value, list | dict):
        return Unreadable(f"holds {'a list' if isinstance(value, list) else 'an object'}, not text")
    if isinstance(value, bool):
        return json.dumps(value)
    return "" if value is None else value
