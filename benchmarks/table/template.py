"""Renders the user's template over a row, in Jinja's sandbox."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from cutscore import InputError
from cutscore.benchmarks.table.columns import Header
from cutscore.benchmarks.table.limits import LONGEST_PROMPT, MOST_PROMPT_TEXT
from cutscore.benchmarks.table.values import CellError, as_json, as_number, tidy
from cutscore.data.formats.cells import fold
from cutscore.data.formats.paths import ABSENT, cell_at

_TOO_LONG = f"it gives more than the limit of {LONGEST_PROMPT:,} characters"


class Template:
    def __init__(self, source: str) -> None:
        self._sandbox = _Sandbox(undefined=StrictUndefined, finalize=_shown)
        self._sandbox.globals.clear()
        del self._sandbox.filters["random"], self._sandbox.filters["center"]  # unrepeatable, and unbounded
        try:
            tree = self._sandbox.parse(source)
            variables = meta.find_undeclared_variables(tree)
            self._template = self._sandbox.from_string(source)
        except TemplateSyntaxError as error:
            raise InputError(
                f"the template is not valid on line {error.lineno}: {error.message}. "
                'A column whose name is not one word is written {{ row["Ticket text"] }}'
            ) from None
        except (RecursionError, SyntaxError):
            raise InputError("the template is nested too deeply") from None
        self._variables = {name: fold(name) for name in sorted(variables)}
        self._keys = list(_keys_of_row(tree)) if "row" in variables else []
        self.names = [*(name for name in self._variables if name not in ("row", "range")), *self._keys]
        """The columns that it names."""
        self.reads_the_row = bool(self.names) or "row" in variables
        self._left = MOST_PROMPT_TEXT

    def check(self, header: Header, targets: Sequence[str]) -> None:
        for name in self.names:
            if header.named(name, "the template") in targets:
                raise InputError(f"the template shows the model the target's column {name!r}; take it out")

    def render(self, cells: Mapping[str, Any]) -> str:
        """Raises InputError, to which the caller adds the row."""
        self._sandbox.steps = 0
        parts, length = [], 0
        try:
            variables: dict[str, Any] = {}
            for name, path in self._variables.items():
                if name == "row":
                    variables[name] = _Row(cells)
                elif (value := _value(cells, path)) is not ABSENT:
                    variables[name] = value
                elif name == "range":
                    variables[name] = self._sandbox.range
            for part in self._template.root_render_func(self._template.new_context(variables, shared=True)):
                parts.append(part)
                if (length := length + len(part)) > LONGEST_PROMPT:
                    raise OverflowError(_TOO_LONG)
        except Exception as error:  # a template can raise whatever Python can
            raise InputError(f"the template fails: {str(error)[:200] or type(error).__name__}") from None
        self._left -= length
        if self._left < 0:
            raise InputError(f"the template has passed the limit of {MOST_PROMPT_TEXT:,} characters for all rows")
        return tidy("".join(parts))


def _keys_of_row(tree: nodes.Template) -> Iterator[str]:
    for node in tree.find_all(nodes.Getitem):
        if node.node == nodes.Name("row", "load") and isinstance(node.arg, nodes.Const):
            yield str(node.arg.value)


class _Row(Mapping[str, Any]):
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


class _Spelt(float):
    """Prints as the file spells it: 1.50 is not 1.5."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def _number(spelling: str) -> Any:
    if isinstance(number := as_number(spelling), float):
        number = _Spelt(number)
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
            sized = isinstance(repeated, str | list | tuple)
            if sized and isinstance(times, int) and len(repeated) * times > LONGEST_PROMPT:
                raise OverflowError(_TOO_LONG)
        if operator == "**" and isinstance(left, int) and left.bit_length() * right > LONGEST_PROMPT:
            raise OverflowError(_TOO_LONG)
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A key wins over a method, so that `order.items` is the order's items."""
        return obj[attribute] if isinstance(obj, Mapping) and attribute in obj else super().getattr(obj, attribute)
