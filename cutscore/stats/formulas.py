"""The small language in which a metric over a whole set is written.

A formula is `+ - * / **` on numbers, on totals of counts by name, and on `tp`, `fp` and `fn`, which hold a total for
each class. `tp['Rise']` picks a class; `mean` and `sum` join the classes. 0/0 is 0.

Formulas are read from run folders, so they are walked node by node and never run as Python.
"""

import ast
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_Array: TypeAlias = "NDArray[np.float64]"

_LONGEST = 2000
_DEEPEST = 50
_PER_CLASS = ("tp", "fp", "fn")
# Operations go by numpy's names for them, so that a formula can be checked without importing numpy.
_OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "power"}
_SIGNS = {ast.UAdd: "positive", ast.USub: "negative"}
_OF_ONE = ("sqrt", "exp", "log", "mean", "sum")
_OF_TWO = {"min": "minimum", "max": "maximum"}
_JOINING_CLASSES = ("mean", "sum")


class Formula:
    """A checked formula. Its totals have a column for each of `counts`, then `tp`, `fp` and `fn` if it uses any."""

    def __init__(self, text: str, classes: Sequence[str]) -> None:
        self._places = {name: place for place, name in enumerate(dict.fromkeys(classes))}
        self._uses_labels = False
        self.counts: tuple[str, ...] = ()
        try:
            self._tree = _parse(text)
            if self._check(self._tree, depth=0):
                raise ValueError("it gives a number for each class; join them with mean() or sum(), or pick a class")
        except ValueError as error:
            raise ValueError(f"bad formula {text[:200]!r}: {error}") from None

    def row(self, labels: Sequence[tuple[str, str | None]], counts: Mapping[str, float]) -> list[float]:
        """What one case adds to the totals."""
        named = [float(counts.get(name, 0)) for name in self.counts]
        if not self._uses_labels:
            return named
        tp, fp, fn = ([0.0] * len(self._places) for _ in _PER_CLASS)
        for truth, answer in labels:
            (tp if answer == truth else fn)[self._place_of(truth)] += 1
            if answer is not None and answer != truth:
                fp[self._place_of(answer)] += 1
        return named + tp + fp + fn

    def __call__(self, totals: _Array) -> _Array:
        """The formula's value on each row of totals."""
        import numpy as np

        totals = np.asarray(totals, dtype=np.float64)
        columns = {name: totals[:, place : place + 1] for place, name in enumerate(self.counts)}
        if self._uses_labels:
            columns.update(zip(_PER_CLASS, np.hsplit(totals[:, len(self.counts) :], len(_PER_CLASS)), strict=True))
        with np.errstate(all="ignore"):
            return np.ravel(np.zeros((len(totals), 1)) + self._evaluate(self._tree, columns))

    def _place_of(self, name: str) -> int:
        if name not in self._places:
            raise ValueError(f"{name!r} is not one of the classes {list(self._places)}")
        return self._places[name]

    def _check(self, node: ast.expr, depth: int) -> bool:
        """Refuse what is not allowed, and note the totals in use. Return whether it gives a number for each class."""
        if depth > _DEEPEST:
            raise ValueError(f"it is more than {_DEEPEST} operations deep")
        match node:
            case ast.Constant(int() | float() as number) if type(number) is not bool and number <= sys.float_info.max:
                return False
            case ast.Name(name) if name in _PER_CLASS:
                if not self._places:
                    raise ValueError(f"{name} needs classes, and class_names() gives none")
                self._uses_labels = True
                return True
            case ast.Subscript(ast.Name(name), ast.Constant(str(chosen))) if name in _PER_CLASS:
                self._place_of(chosen)
                self._uses_labels = True
                return False
            case ast.Name(name):
                self.counts = tuple(dict.fromkeys((*self.counts, name)))
                return False
        operation, operands = _operation(node)
        per_class = [self._check(operand, depth + 1) for operand in operands]
        if operation in _JOINING_CLASSES and not any(per_class):
            raise ValueError(f"{operation}() joins classes, so it needs tp, fp or fn; a count is a total already")
        return any(per_class) and operation not in _JOINING_CLASSES

    def _evaluate(self, node: ast.expr, columns: Mapping[str, _Array]) -> Any:
        """The value of a checked node: a number, a column, or a column for each class."""
        import numpy as np

        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name):
                return columns[name]
            case ast.Subscript(ast.Name(name), ast.Constant(str(chosen))):
                return columns[name][:, [self._places[chosen]]]
        operation, operands = _operation(node)
        values = [self._evaluate(operand, columns) for operand in operands]
        if operation in _JOINING_CLASSES:
            return getattr(np, operation)(*values, axis=1, keepdims=True)
        result = getattr(np, operation)(*values)
        return np.where((values[0] == 0) & (values[1] == 0), 0.0, result) if operation == "divide" else result


def _parse(text: str) -> ast.expr:
    if len(text) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST} characters")
    try:
        with warnings.catch_warnings(action="error"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"it is not an arithmetic expression ({getattr(error, 'msg', 'too deep')})") from None


def _operation(node: ast.expr) -> tuple[str, list[ast.expr]]:
    """numpy's name for what the node does, and its operands."""
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _SIGNS:
            return _SIGNS[type(sign)], [operand]
        case ast.Call(ast.Name(name), [operand], []) if name in _OF_ONE:
            return name, [operand]
        case ast.Call(ast.Name(name), [left, right], []) if name in _OF_TWO:
            return _OF_TWO[name], [left, right]
    raise ValueError(
        f"this {type(node).__name__} at column {node.col_offset + 1} is not allowed; use finite numbers, names of "
        "counts, tp, fp, fn, tp['CLASS'], + - * / **, mean, sum, sqrt, exp, log, min(a, b) and max(a, b)"
    )
