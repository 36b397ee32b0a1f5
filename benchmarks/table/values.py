"""Reads a cell as text or as JSON. A fault completes the sentence "the column ..."."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any, TypeVar

from cutscore import InputError
from cutscore.data.formats.cells import Number, Row, Unreadable
from cutscore.data.formats.data_file import with_line_feeds
from cutscore.data.formats.json_objects import DECODER
from cutscore.data.formats.paths import ABSENT, cell_at

T = TypeVar("T")


class CellError(Exception):
    """A cell that cannot be used. Whoever catches it adds the row and the column."""


def read_cell(row: Row, column: str, read: Callable[[Any], T]) -> T:
    """A cell as `read` gives it. Its CellError becomes an InputError that names the row and the column."""
    try:
        return read(cell_at(row.cells, column))
    except CellError as error:
        raise InputError(f"in {row.place}, the column {column!r} {error}") from None


def text_at(row: Row, column: str | None) -> str:
    return "" if column is None else read_cell(row, column, as_text)


def tidy(text: str) -> str:
    """The text without what differs only by where it was saved: line ends, split accents and outer white space."""
    return unicodedata.normalize("NFC", with_line_feeds(text)).strip()


def gate_name(text: str) -> str:
    """The text as a name that gates can use, for a benchmark or a metric."""
    return re.sub(r"[^\w-]+", "-", tidy(text))


def with_plain_gaps(text: str) -> str:
    """The text without no-break spaces and hyphens, which models and pasted text bring, and nobody can see."""
    return text.replace("\u00a0", " ").replace("\u202f", " ").replace("\u2010", "-").replace("\u2011", "-")


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return Number(cell.strip()) if isinstance(cell, Number) else tidy(cell)
    if cell is None or cell is ABSENT:
        return ""
    if isinstance(cell, bool):
        return json.dumps(cell)
    if isinstance(cell, Unreadable):
        raise CellError(cell.reason)
    if isinstance(cell, list):
        raise CellError("holds a list, not text")
    raise CellError(f"holds an object, not text; name one of its keys after a dot: {', '.join(list(cell)[:10])[:200]}")


def as_number(spelling: str) -> int | float | str:
    """The number that a text spells, or the text where JSON has no such number."""
    try:
        number = int(spelling) if spelling.lstrip("-").isdecimal() else float(spelling)
    except ValueError:
        return str(spelling)
    return number if isinstance(number, int) or math.isfinite(number) else str(spelling)


def as_json(cell: Any, number: Callable[[str], Any] = as_number) -> Any:
    """A plain JSON value. Text stays text."""
    if isinstance(cell, str):
        return number(cell) if type(cell) is Number else str(cell)
    if isinstance(cell, Unreadable):
        raise CellError(cell.reason)
    if isinstance(cell, list):
        return [as_json(item, number) for item in cell]
    if isinstance(cell, dict):
        return {key: as_json(item, number) for key, item in cell.items()}
    return cell


def decoded(cell: Any, wanted: str) -> Any:
    """The list or object that a cell holds, or spells in JSON."""
    if not isinstance(cell, list | dict):
        try:
            cell = DECODER.decode(text := as_text(cell))
        except json.JSONDecodeError as error:
            cause = f"{error.msg.lower().removesuffix(' at')} at its line {error.lineno}, column {error.colno}"
            fault = f"holds {text[:40]!r}, which is not JSON ({cause})" if text else "is empty"
            raise CellError(f"{fault}; write {wanted}, with straight double quotes") from None
    if not isinstance(cell, list | dict):
        raise CellError(f"holds a single value; write {wanted}")
    return cell
