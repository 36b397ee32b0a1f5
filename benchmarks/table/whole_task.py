"""Refuses a table of whose task the model would see only a part."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from cutscore import InputError
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.columns import Columns, Header
from cutscore.benchmarks.table.records import Record
from cutscore.data.formats.cells import fold
from cutscore.data.formats.paths import ABSENT, cell_at

if TYPE_CHECKING:
    from cutscore.benchmarks.table.template import Template

# A, (b), answer_c, option 1
_ONE_OPTION = re.compile(r"(?:(?:option|choice|answer|opt?)s?[ _./-]?)?\(?[a-j][.)]?|(?:option|choice|opt)s?[ _./-]?\d")
_OPTION_LISTS = ("choices", "options")
_TOOL_LISTS = ("tools", "functions")
_BRACED = re.compile(
    r"""(?x) (?P<latex> \\[a-zA-Z]{1,20} | [_^] | (?<=\}) )?                            # \boxed{n}, x_{n}, \frac{1}{n}
    \$? \{{1,2} (?P<name>[^{}\n]{1,100}?) (?: ![rs] | :[,.\d]{1,5}[df%]? )? \}{1,2}     # {n}, ${n}, {{ n }}, {n:03d}
    """
)
# $claim, unless the next dollar sign closes a formula, as in $n + 1$.
_AFTER_A_DOLLAR = re.compile(r"\$(?P<name>[^\W\d]\w*+)(?![^$]*+\$(?![\w{]))")
_WORD = re.compile(r"\w+")


def refuse_unsent_columns(
    arguments: TableArguments, header: Header, columns: Columns, template: "Template | None", records: Sequence[Record]
) -> None:
    """Raises InputError for options or tools that the table holds and no request would."""
    for record in records if template else ():
        if missing := _not_shown(record.options, record):
            raise InputError(
                f"in {record.place}, the template leaves out the option {missing[:40]!r}; "
                "a template is the whole message, so it must show each option"
            )

    def is_unsent(name: str) -> bool:
        if fold(name) in columns.with_a_role:
            return False
        cells = ((cell_at(record.inputs, fold(name)), record) for record in records)
        return any(
            _not_shown(texts, record) if template else True
            for cell, record in cells
            if (texts := list(_texts_in(cell))) and not _is_logged_completion(cell)
        )

    if not arguments.is_turned_off("choice_columns", "choices_column"):
        singles = _option_columns(header, columns)
        if not columns.choices and any(map(is_unsent, singles)):
            raise _unsent("options", f"choice_columns={','.join(singles)}", "choices_column", template)
        for name in _OPTION_LISTS if not (columns.choices or columns.options) else ():
            if name in header.names and is_unsent(name):
                raise _unsent("options", f"choices_column={name}", "choices_column", template)
    if not (arguments.is_turned_off("tools", "tools_column") or columns.tools):
        for name in _TOOL_LISTS:
            if name in header.names and is_unsent(name):
                raise _unsent("tools", f"tools_column={name}", "tools_column", None)


def refuse_unfilled_names(
    header: Header, columns: Columns, template: "Template | None", system_prompt: str | None, records: Sequence[Record]
) -> None:
    """Raises InputError for a placeholder that would be sent as it is written."""
    # The target is never filled in, so `ANSWER: {answer}` only shows the form of an answer.
    names = set(header.names) - set(columns.targets)
    # Only a template is searched for $name, since only there can code such as PHP's be quoted: {{ "$id" }}.
    if template and (found := _placeholder(template.fixed_text, names, (_BRACED, _AFTER_A_DOLLAR))):
        raise InputError(f"the template has {found[0]}, which nothing fills in; write {_as_jinja(found[1])}")
    if found := _placeholder(system_prompt or "", names):
        raise InputError(
            f"the system prompt has {found[0]}, but it is sent as it is; reword it, or put {_as_jinja(found[1])} "
            "in the argument template"
        )
    # One prompt may quote code or a template. What all of them hold was meant to be filled in.
    found = None if template else _placeholder(str(records[0].prompt), names - {*columns.with_a_role})
    if found and all(found[0] in str(record.prompt) for record in records):
        raise InputError(
            f"each prompt has {found[0]}, but a cell is sent as it is; give the text as the argument template, "
            f"with {_as_jinja(found[1])}"
        )
    if template and not template.reads_the_row and not columns.image:
        raise InputError("the template reads no column, so every row has the same prompt; write one as {{ name }}")


def refuse_unfilled_criteria(arguments: TableArguments, header: Header, records: Sequence[Record]) -> None:
    questions = [
        (f"the criterion {name!r}", given if isinstance(given, str) else str(given.get("question")))
        for name, given in arguments.criteria.items()
    ]
    questions += [(f"the criterion in {record.place}", record.criterion) for record in records if record.criterion]
    for subject, question in questions:
        if found := re.search(r"\{\{[^{}]*\}\}", question) or _placeholder(question, set(header.names)):
            raise InputError(
                f"{subject} has {found[0][:60]}, but a criterion is no template; the judge sees the prompt and the "
                "target already, and criteria_column gives each row a question of its own"
            )


def _option_columns(header: Header, columns: Columns) -> list[str]:
    """Those that are named as a series of options, such as A, B and C, and have no other role."""
    others = columns.with_a_role - set(columns.options)
    names = [name for name in header.spelt if _ONE_OPTION.fullmatch(fold(name)) and fold(name) not in others]
    labels = {fold(name).rstrip(".)")[-1] for name in names}
    return names if any(labels.issuperset(start) for start in ("ab", "01", "12")) else []


def _unsent(what: str, argument: str, switch: str, template: "Template | None") -> InputError:
    fix = "show each in the template" if template else f"add {argument}"
    return InputError(
        f'it seems to have {what}, which the model would not see; {fix}, or {switch}="" to leave them out'
    )


def _not_shown(texts: Sequence[str], record: Record) -> str | None:
    """The first text whose words are not all in the prompt, whatever their case and whether or not as JSON."""
    shown = set(_WORD.findall(str(record.prompt).casefold())) if texts else set()
    for text in texts:
        spellings = (text, json.dumps(text, ensure_ascii=False), json.dumps(text))
        if not any(shown.issuperset(_WORD.findall(each.casefold())) for each in spellings):
            return text
    return None


def _texts_in(cell: Any) -> Iterator[str]:
    if isinstance(cell, list | dict):
        for item in cell.values() if isinstance(cell, dict) else cell:
            yield from _texts_in(item)
    elif isinstance(cell, float):  # which a prompt spells as the file does: 1.50 or 1e3
        yield ""
    elif cell not in (None, ABSENT, "", "[]"):
        yield str(cell)


def _is_logged_completion(cell: Any) -> bool:
    """OpenAI's responses have `choices` too."""
    return bool(cell_at(cell, "0.message.role") == "assistant")


def _placeholder(text: str, names: set[str], forms: Sequence[re.Pattern[str]] = (_BRACED,)) -> tuple[str, str] | None:
    """The first of these names that stands in one of these forms, as written and bare."""
    matches = (match for form in forms for match in form.finditer(text) if match.groupdict().get("latex") is None)
    return next(((match[0], match["name"].strip()) for match in matches if fold(match["name"]) in names), None)


def _as_jinja(name: str) -> str:
    return f"{{{{ {name} }}}}" if name.isidentifier() else f'{{{{ row["{name}"] }}}}'
