"""Renders the user's template over a row, in Jinja's sandbox."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.visitor import NodeTransformer

from cutscore import InputError
from cutscore.benchmarks.table.columns import Columns
from cutscore.benchmarks.table.values import CellError, as_json, as_number, tidy
from cutscore.data.formats.cells import TWICE, Row, fold
from cutscore.data.formats.paths import ABSENT, cell_at, keys_by_folded_name
from cutscore.metrics.numbers import is_bare_number

_FALSE = re.compile(r"(?i)false|no|0+(?:\.0+)?")
_TRUTH = re.compile(r"(?i)true|false|yes|no")


class Template:
    """The user's message, as Jinja over a row. Raises InputError if the source is not valid."""

    def __init__(self, source: str) -> None:
        sandbox = _Sandbox(undefined=StrictUndefined, finalize=_shown)
        sandbox.globals.clear()
        del sandbox.filters["random"]  # a run must be repeatable
        named = _NamedCells()
        try:
            self._tree = tree = named.visit(sandbox.parse(source))
            variables = meta.find_undeclared_variables(tree)
            self._template = sandbox.from_string(tree)
        except TemplateSyntaxError as error:
            raise InputError(
                f"the template is not valid on line {error.lineno}: {error.message}. "
                'A column whose name is not one word is written {{ row["Ticket text"] }}'
            ) from None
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

    def reads(self, path: str) -> bool:
        """Whether it names this folded column."""
        return any(f"{path}.".startswith(f"{read}.") for read in self._variables.values())

    def check(self, columns: Columns, rows: Sequence[Row]) -> None:
        """Raises InputError if it names an unknown column, shows the target, or takes text for something else."""
        for name in self.names:
            if columns.header.named(name, "the template") in columns.targets:
                raise InputError(f"the template shows the model the target's column {name!r}; take it out")
        for use, operand in _uses(self._tree):
            if path := self._path_of(operand):
                cells = (cell_at(row.cells, path) for row in rows)
                texts = [tidy(cell) for cell in cells if type(cell) is str and cell.strip()]
                if texts and (fault := _misuse(use, texts)):
                    raise InputError(f"the template's column {path!r} holds text, so {fault}")

    def cells_read(self, inputs: Mapping[str, Any]) -> dict[str, str]:
        """The cells that it reads: as text, by folded name, so that they are the same in any format."""
        paths = list(self._variables.values())
        if self._has_row:
            paths += keys_by_folded_name(tuple(inputs))
        return {path: _as_text(cell_at(inputs, path)) for path in paths}

    def render(self, place: str, cells: Mapping[str, Any]) -> str:
        """The prompt of the row at this place. Raises InputError."""
        try:
            variables = {"range": safe_range, "row": _RowCells(cells)}
            for name, path in self._variables.items():
                value = _value(cells, path)
                variables[name] = StrictUndefined(f"the row has no {path!r}") if value is ABSENT else value
            return tidy(self._template.render(variables))
        except Exception as error:  # a template can raise whatever Python can
            raise InputError(f"in {place}, the template fails: {str(error)[:200]}") from None

    def _path_of(self, node: nodes.Node | None) -> str | None:
        """The folded column that an expression such as `x`, `x.y` or `row.x` stands for."""
        match node:
            case nodes.Name(name=name):
                return self._variables.get(name)
            case nodes.Getattr(node=nodes.Name(name="row"), attr=key):
                return fold(key)
            case nodes.Getattr(node=owner, attr=key) if path := self._path_of(owner):
                return f"{path}.{fold(key)}"
        return None


def _uses(tree: nodes.Template) -> Iterator[tuple[str, nodes.Node | None]]:
    """Each expression that a template takes for a truth value, a list or a number, after the kind of use."""
    for node in tree.find_all(nodes.Node):
        match node:
            case nodes.If(test=nodes.Or(left=left, right=right)) | nodes.And(left=left, right=right):
                yield from (("condition", left), ("condition", right))
            case nodes.If(test=operand) | nodes.CondExpr(test=operand) | nodes.Not(node=operand):
                yield "condition", operand
            case nodes.For(iter=items) | nodes.Filter(name="join" | "map", node=items):
                yield "loop", items
            case nodes.Call(node=nodes.Getattr(attr="join"), args=[items]):
                yield "loop", items
            case nodes.Getitem(arg=nodes.Const(value=int())):
                yield "index", node.node
            case nodes.Mul(left=left, right=right):
                yield from (("number", left), ("number", right))
            case nodes.Compare(ops=[nodes.Operand(op="eq" | "ne", expr=nodes.Const(value=int() | float()))]):
                yield "number", node.expr


def _misuse(use: str, texts: Sequence[str]) -> str | None:
    """What goes wrong in silence where a column of these texts is used so, and the fix."""
    if use == "loop" or (use == "index" and all(text.startswith("[") for text in texts)):
        return "its items are single characters; write x.split(';'), or x | list if you mean those"
    if not (all(map(_TRUTH.fullmatch, texts)) or all(map(is_bare_number, texts))):
        return None
    if use == "condition" and (false := next(filter(_FALSE.fullmatch, texts), None)):
        return f'as a condition {false!r} is true; compare it, as in x != "{false}"'
    if use == "number":
        return f'it is no number or truth value; compare it with text, as in x == "{texts[0]}", or write x | float'
    return None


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
    """The template's `row`, which reads a cell only when it is asked for."""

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
        return tidy(cell)
    try:
        return "" if cell is None else as_json(cell, _number)
    except CellError as error:
        raise ValueError(f"the column {path!r} {error}") from None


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
        return json.dumps(value, ensure_ascii=False, default=dict)
    if callable(value) or isinstance(value, Iterator):
        raise TypeError("it prints a function or a sequence that is not a list; call it, or use `join` or `list`")
    return "" if value is None else value


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """A key wins over a method, so that `order.items` is the order's items."""
        return obj[attribute] if isinstance(obj, Mapping) and attribute in obj else super().getattr(obj, attribute)
