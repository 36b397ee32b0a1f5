"""Refuses a table of whose task the model would see only a part."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cutscore import InputError
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.columns import Columns
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.template import Template
from cutscore.data.formats.cells import fold
from cutscore.data.formats.paths import cell_at

# A, (b), answer_c, option 1
_ONE_OPTION = re.compile(r"(?:(?:option|choice|answer|opt?)s?[ _./-]?)?\(?[a-j][.)]?|(?:option|choice|opt)s?[ _./-]?\d")
# {n}, {{ n }} and {n:03d}, but not LaTeX's \boxed{n} or x^{n}
_BRACED = re.compile(r"(?<![\w^{}])\{\{? ?(?P<name>[^{}:\n]+?)(?::[,.\d]+[df%]?)? ?\}\}?")


def refuse_unsent_columns(
    arguments: TableArguments, columns: Columns, template: Template | None, records: Sequence[Record]
) -> None:
    """Raises InputError for options or tools that the table holds and no request would."""
    named = [columns.choices] if columns.choices else list(columns.options)

    def is_unsent(path: str) -> bool:
        is_read = template.reads(path) if template else path in named
        if is_read or path in columns.with_a_role - set(named):
            return False
        texts = [_text_of(cell_at(record.inputs, path)).casefold() for record in records]
        return any(text not in str(record.prompt).casefold() for text, record in zip(texts, records, strict=True))

    if not arguments.is_turned_off("choice_columns", "choices_column"):
        series = [] if columns.choices else _series(columns)
        suspects = [*(named or ["choices", "options"]), *map(fold, series)]
        for path in filter(is_unsent, suspects):
            fix = f"add choice_columns={','.join(series)}" if series else f"add choices_column={path}"
            raise _unsent(path, "options", "show each in the template" if template else fix, "choices_column")
    if not arguments.is_turned_off("tools", "tools_column") and not columns.tools:
        for path in filter(is_unsent, ("tools", "functions")):
            # A definition has the key `name`. Other columns of tools may be a topic, or those that an agent used.
            if any("name" in str(cell_at(record.inputs, path)) for record in records):
                raise _unsent(path, "tools", f"add tools_column={path}", "tools_column")


def refuse_unfilled_names(
    texts: Mapping[str, str], columns: Columns, template: Template | None, records: Sequence[Record]
) -> None:
    """Raises InputError for the placeholder of a column that is not sent. `texts` are further ones, by their names."""
    found = [(subject, match) for subject, text in texts.items() for match in _BRACED.finditer(text)]
    if template:
        if not template.reads_the_row and not columns.image:
            raise InputError("the template reads no column, so every row has the same prompt; write one as {{ name }}")
        found += [("the template", match) for match in _BRACED.finditer(template.fixed_text)]
    else:  # One prompt may quote code. What all of them hold was meant to be filled in.
        for match in _BRACED.finditer(str(records[0].prompt)):
            if all(match[0] in str(record.prompt) for record in records):
                found.append(("each prompt", match))
    for subject, match in found:
        path = fold(match["name"])
        if path in columns.header.names and path not in columns.with_a_role and not (template and template.reads(path)):
            raise InputError(
                f'{subject} has {match[0]}, which nothing fills in; write {{{{ row["{match["name"]}"] }}}} in the '
                "argument template, or rename the column to send that text as it is"
            )


def _series(columns: Columns) -> list[str]:
    """The columns that are named as a series of options, such as A, B and C, and have no other role."""
    others = columns.with_a_role - set(columns.options)
    names = [name for name in columns.header.spelt if _ONE_OPTION.fullmatch(fold(name)) and fold(name) not in others]
    labels = {fold(name).rstrip(".)")[-1] for name in names}
    return names if any(labels.issuperset(start) for start in ("ab", "01", "12")) else []


def _text_of(cell: Any) -> str:
    """A cell's text, or the longest within it. The `choices` of a logged completion have none."""
    if cell_at(cell, "0.message.role") == "assistant":
        return ""
    if isinstance(cell, dict):
        cell = list(cell.values())
    if isinstance(cell, list):
        return max(map(_text_of, cell), key=len, default="")
    return str(cell) if isinstance(cell, str | int | float) and cell != "[]" else ""


def _unsent(column: str, what: str, fix: str, switch: str) -> InputError:
    return InputError(
        f'the column {column!r} seems to hold {what}, which the model would not see; {fix}, or {switch}="" to leave '
        "them out"
    )
