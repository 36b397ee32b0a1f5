"""Renders the user's template over a row, in Jinja's sandbox."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from cutscore import InputError
from cutscore.benchmarks.table.capacity import LONGEST_PROMPT, MOST_PROMPT_TEXT
from cutscore.benchmarks.table.columns import Header
from cutscore.benchmarks.table.values import CellError, as_json, as_number, tidy
from cutscore.data.formats.cells import TWICE, fold
from cutscore.data.formats.paths import ABSENT, cell_at, spellings

_TOO_LONG = f"it gives more than the limit of {LONGEST_PROMPT:,} characters"
_READS_AS_FALSE = re.compile(r"false|no|0+(?:\.0+)?", re.IGNORECASE)
_READS_AS_A_VALUE = re.compile(r"true|false|-?\d+(?:\.\d+)?", re.IGNORECASE)


class Template:
    """The user's message, as Jinja over a row. Raises InputError if the source is not valid."""

    def __init__(self, source: str) -> None:
        self._sandbox = _Sandbox(undefined=StrictUndefined, finalize=_shown)
        self._sandbox.globals.clear()
        del self._sandbox.filters["random"], self._sandbox.filters["center"]  # unrepeatable, and unbounded
        named = _NamedCells()
        try:
            tree = named.visit(self._sandbox.parse(source))
            variables = meta.find_undeclared_variables(tree)
            self._template = self._sandbox.from_string(tree)
        except TemplateSyntaxError as error:
            raise InputError(
                f"the template is not valid on line {error.lineno}: {error.message}. "
                'A column whose name is not one word is written {{ row["Ticket text"] }}'
            ) from None
        except (RecursionError, SyntaxError):
            raise InputError("the template is nested too deeply") from None
        called = {"range"} if any(c.node == nodes.Name("range", "load") for c in tree.find_all(nodes.Call)) else set()
        columns = {name: named.columns.get(name, name) for name in sorted(variables - {"row"} - called)}
        self._variables = {name: fold(column) for name, column in columns.items()}
        self._has_row = "row" in variables
        self.fixed_text = "\n".join(node.data for node in tree.find_all(nodes.TemplateData))
        # Jinja counts a variable that is set inside an `if` as undeclared.
        own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        self.names = [column for name, column in columns.items() if name not in own]
        """The columns that it names."""
        self.reads_the_row = bool(columns) or self._has_row
        self._left = MOST_PROMPT_TEXT

    def check(self, header: Header, targets: Sequence[str]) -> None:
        for name in self.names:
            if header.named(name, "the template") in targets:
                raise InputError(f"the template shows the model the target's column {name!r}; take it out")

    def cells_read(self, inputs: Mapping[str, Any]) -> dict[str, str]:
        """The cells that it reads: as text, by folded name, so that they are the same in any format."""
        paths = [*self._variables.values(), *(spellings(tuple(inputs)) if self._has_row else ())]
        return {path: _as_text(cell_at(inputs, path)) for path in paths}

    def render(self, cells: Mapping[str, Any]) -> str:
        """The prompt of one row. Raises InputError, to which the caller adds the row."""
        self._sandbox.steps = 0
        parts, length = [], 0
        try:
            variables = {"range": self._sandbox.range, "row": _RowCells(cells)}
            for name, path in self._variables.items():
                value = _value(cells, path)
                variables[name] = StrictUndefined(f"the row has no {path!r}") if value is ABSENT else value
            for part in self._template.generate(variables):
                parts.append(part)
                if (length := length + len(part)) > LONGEST_PROMPT:
                    raise OverflowError(_TOO_LONG)
        except Exception as error:  # a template can raise whatever Python can
            raise InputError(f"the template fails: {str(error)[:200] or type(error).__name__}") from None
        self._left -= length
        if self._left < 0:
            raise InputError(f"the template has passed the limit of {MOST_PROMPT_TEXT:,} characters for all rows")
        return tidy("".join(parts))


class _NamedCells(NodeTransformer):
    """Makes a variable of each `row["Name"]`, so that it is checked and looked up as the others are."""

    def __init__(self) -> None:
        self.columns: dict[str, str] = {}

    def visit_Template(self, node: nodes.Template) -> nodes.Node:  # noqa: N802
        rebound = any(name.name == "row" and name.ctx != "load" for name in node.find_all(nodes.Name))
        return node if rebound else self.generic_visit(node)

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:  # noqa: N802
        if node.node != nodes.Name("row", "load") or not isinstance(node.arg, nodes.Const):
            return self.generic_visit(node)
        self.columns[name := f"row_cell_{len(self.columns)}"] = str(node.arg.value)
        return nodes.Name(name, "load", lineno=node.lineno, environment=node.environment)


class _RowCells(Mapping[str, Any]):
    def __init__(self, cells: Mapping[str, Any]) -> None:
        self._cells = cells

    def __getitem__(self, name: str) -> Any:
        if (value := _value(self._cells, fold(str(name)))) is ABSENT:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


def _value(cells: Mapping[str, Any], path: str) -> Any:
    cell = cell_at(cells, path)
    if type(cell) is str:
        return _CellText(tidy(cell))
    try:
        return "" if cell is None else _guarded(as_json(cell, _number))
    except CellError as error:
        raise ValueError(f"the column {path!r} {error}") from None


class _CellText(str):
    """A cell's text, which refuses to pass for a list, a number or a truth value where Python would surprise."""

    __slots__ = ()

    def __iter__(self) -> Iterator[str]:
        if len(self) > 0:
            raise self._not_a_list()
        return iter(())

    def __getitem__(self, key: Any) -> str:
        if isinstance(key, int) and self.startswith("["):
            raise ValueError(self._not_a_list())  # Jinja would hide a TypeError here
        return super().__getitem__(key)

    def __bool__(self) -> bool:
        if _READS_AS_FALSE.fullmatch(self):
            raise ValueError(
                f'the cell {self!r} is text, so as a condition it is true; compare it, as in x != "{self}"'
            )
        return len(self) > 0

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float) and _READS_AS_A_VALUE.fullmatch(self):
            raise ValueError(
                f'the cell {self!r} is text, so it never equals {other}; compare it with text, as in x == "{self}"'
            )
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return self.__eq__(other) is not True

    __hash__ = str.__hash__

    def _not_a_list(self) -> TypeError:
        return TypeError(
            f"the cell {self[:30]!r} is text, so its items are single characters; split it, as in x.split(';'), "
            "or save the table as JSON Lines with real lists"
        )


def _guarded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_guarded, value))
    if isinstance(value, dict):
        return {key: _guarded(item) for key, item in value.items()}
    return _CellText(value) if isinstance(value, str) else value


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value is ABSENT or value is TWICE else json.dumps(value, sort_keys=True)


class _SpeltNumber(float):
    """Prints as the file spells it: 1.50 is not 1.5."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def _number(spelling: str) -> Any:
    if isinstance(number := as_number(spelling), float):
        number = _SpeltNumber(number)
        number.spelling = str(spelling)
    return number


def _shown(value: Any) -> Any:
    if isinstance(value, str | Undefined):
        return value
    if isinstance(value, bool | list | Mapping):
        return json.dumps(value, ensure_ascii=False, default=_as_object)
    if callable(value) or isinstance(value, Iterator):
        raise TypeError("it prints a function or a sequence that is not a list; call it, or use `join` or `list`")
    return "" if value is None else value


def _as_object(value: Any) -> dict[str, Any]:
    return dict(value.items())


class _Sandbox(ImmutableSandboxedEnvironment):
    """Stops the usual ways in which a slip takes all memory or never ends."""

    intercepted_binops = frozenset(["*", "**"])
    steps = 0

    def range(self, *bounds: int) -> Sequence[int]:
        self.steps += len(numbers := range(*bounds))
        if self.steps > LONGEST_PROMPT:
            raise OverflowError(f"its ranges hold more than the limit of {LONGEST_PROMPT:,} numbers")
        return numbers

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        for repeated, times in ((left, right), (right, left)):
            if isinstance(repeated, _CellText) and _READS_AS_A_VALUE.fullmatch(repeated):
                raise TypeError(f"the cell {repeated!r} is text; make it a number first, as in x | float")
            sized = isinstance(repeated, str | list | tuple)
            if sized and isinstance(times, int) and len(repeated) * times > LONGEST_PROMPT:
                raise OverflowError(_TOO_LONG)
        if operator == "**" and isinstance(left, int) and left.bit_length() * right > LONGEST_PROMPT:
            raise OverflowError(_TOO_LONG)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        pads = getattr(function, "__name__", "") in ("center", "ljust", "rjust", "zfill", "expandtabs")
        if pads and any(isinstance(width, int) and width > LONGEST_PROMPT for width in args):
            raise OverflowError(_TOO_LONG)
        return super().call(context, function, *args, **kwargs)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A key wins over a method, so that `order.items` is the order's items."""
        return obj[attribute] if isinstance(obj, Mapping) and attribute in obj else super().getattr(obj, attribute)
