"""Reads the right answers in a cell."""

import re
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.values import CellError, as_json, as_text, decoded
from cutscore.data.formats.cells import InexactNumber
from cutscore.metrics.numbers import number_in


def each_target(target: Any) -> list[Any]:
    """The right answers, of which a row has one or several."""
    return target if isinstance(target, list) else [target]


def text_targets(cell: Any, arguments: TableArguments) -> str | list[str] | None:
    """The right answer in a cell, or a list of several, or None."""
    targets = []
    for item in cell if isinstance(cell, list) else [cell]:
        try:
            text = as_text(item)
        except CellError as error:
            if isinstance(item, list | dict):
                raise CellError(f"{error}; or score it whole with reward=json") from None
            raise
        text = _matched_target(text, arguments)
        separator = arguments.target_separator
        if separator and type(text) is str:
            targets += [part.strip() for part in text.split("\n" if separator == "\\n" else separator)]
        else:
            targets.append(text)
    targets = list(dict.fromkeys(filter(None, targets)))
    return targets if len(targets) > 1 else next(iter(targets), None)


def _matched_target(text: str, arguments: TableArguments) -> str:
    """The part of a cell's text that `target_pattern` picks, or with no pattern all of it."""
    if not (text and arguments.target_pattern):
        return text
    matches = [match for match in re.finditer(arguments.target_pattern, text) if match[0]]
    if not matches or not (found := (matches[-1][1 if matches[-1].re.groups else 0] or "").strip()):
        raise CellError(f"has no match for target_pattern: it ends in {text[-40:]!r}; correct one of the two")
    return type(text)(found)


def refuse_inexact(cell: Any) -> None:
    """Raises CellError for a number that is not shown as it is stored, since either could be the target."""
    if isinstance(cell, InexactNumber):
        raise CellError(
            f"shows {cell.strip()}, so its format hides further digits, a minus or a zero; "
            "give it a plain number format that shows every digit, or round the value with ROUND"
        )


def refuse_ambiguous_mark(number: str, subject: str) -> None:
    """Raises InputError for a number such as `1,234`."""
    if number_in(number, ".") != number_in(number, ","):
        raise InputError(
            f"{subject}, whose mark may be a decimal one or may group thousands; "
            'set the argument decimal_mark to "." or ","'
        )


def field_target(cell: Any) -> Any:
    """The value of a cell of `target_columns`, or None if it is empty."""
    refuse_inexact(cell)
    return as_json(cell) if isinstance(cell, list | dict) else str(as_text(cell)) or None


def json_target(cell: Any, arguments: TableArguments, wanted: str) -> Any:
    """The list or object that a cell holds or spells, or None if it is empty."""
    if not isinstance(cell, list | dict) and not (cell := _matched_target(as_text(cell), arguments)):
        return None
    return as_json(decoded(cell, wanted))
