"""The small language in which a metric over a whole set is written.

A formula is `+ - * / **` on numbers, on totals of counts by name, and on `tp`, `fp` and `fn`, which hold a total for
each class. `tp['Rise']` picks a class; `mean` and `sum` join the classes. 0/0 is 0.

Formulas are read from run folders, so they are walked node by node and never run as Python.
"""

import ast
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
_OF_ONE = ("sqrt", "exp", "log")
_OF_TWO = {"min": "minimum", "max": "maximum"}
_OF_CLASSES = ("mean", "sum")


@dataclass(frozen=True, slots=True)
class _Term:
    evaluate: Callable[[_Array], Any]
    """From totals to a number, a column, or a column for each class."""
    per_class: bool = False


class Formula:
    """A checked formula. Its totals have a column for each of `counts`, then `tp`, `fp` and `fn` if it uses any."""

    def __init__(self, text: str, classes: Sequence[str]) -> None:
        self._places = {name: place for place, name in enumerate(dict.fromkeys(classes))}
        self._uses_labels = False
        self.counts: tuple[str, ...] = ()
        try:
            self._term = self._compile(_parse(text), depth=0)
            if self._term.per_class:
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
        with np.errstate(all="ignore"):
            return (np.zeros((len(totals), 1)) + self._term.evaluate(totals)).reshape(-1)  # type: ignore[no-any-return]

    def _place_of(self, name: str) -> int:
        if name not in self._places:
            raise ValueError(f"{name!r} is not one of the classes {list(self._places)}")
        return self._places[name]

    def _compile(self, node: ast.expr, depth: int) -> _Term:
        if depth > _DEEPEST:
            raise ValueError(f"it is more than {_DEEPEST} operations deep")

        def operands(*nodes: ast.expr) -> list[_Term]:
            return [self._compile(operand, depth + 1) for operand in nodes]

        match node:
            case ast.Constant(int() | float() as number) if type(number) is not bool and number <= sys.float_info.max:
                return _Term(lambda _: float(number))
            case ast.Name(name) if name in _PER_CLASS:
                return self._class_totals(name, 0, len(self._places), per_class=True)
            case ast.Subscript(ast.Name(name), ast.Constant(str(chosen))) if name in _PER_CLASS:
                return self._class_totals(name, self._place_of(chosen), 1, per_class=False)
            case ast.Name(name):
                self.counts = tuple(dict.fromkeys((*self.counts, name)))
                column = self.counts.index(name)
                return _Term(lambda totals: totals[:, column : column + 1])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _elementwise(_OPERATORS[type(operator)], operands(left, right))
            case ast.UnaryOp(sign, operand) if type(sign) in _SIGNS:
                return _elementwise(_SIGNS[type(sign)], operands(operand))
            case ast.Call(ast.Name(name), [operand], []) if name in _OF_ONE:
                return _elementwise(name, operands(operand))
            case ast.Call(ast.Name(name), [left, right], []) if name in _OF_TWO:
                return _elementwise(_OF_TWO[name], operands(left, right))
            case ast.Call(ast.Name(name), [operand], []) if name in _OF_CLASSES:
                return _joined(name, *operands(operand))
        raise ValueError(
            f"this {type(node).__name__} at column {node.col_offset + 1} is not allowed; use finite numbers, names of "
            "counts, tp, fp, fn, tp['CLASS'], + - * / **, mean, sum, sqrt, exp, log, min(a, b) and max(a, b)"
        )

    def _class_totals(self, name: str, first: int, width: int, *, per_class: bool) -> _Term:
        if not self._places:
            raise ValueError(f"{name} needs classes, and class_names() gives none")
        self._uses_labels = True
        offset = _PER_CLASS.index(name) * len(self._places) + first
        # The counts come first, and not all of them are known yet.
        return _Term(lambda totals: totals[:, len(self.counts) + offset :][:, :width], per_class)


def _parse(text: str) -> ast.expr:
    if len(text) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST} characters")
    try:
        with warnings.catch_warnings(action="error"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"it is not an arithmetic expression ({getattr(error, 'msg', 'too deep')})") from None


def _elementwise(operation: str, terms: Sequence[_Term]) -> _Term:
    def evaluate(totals: _Array) -> Any:
        import numpy as np

        values = [term.evaluate(totals) for term in terms]
        result = getattr(np, operation)(*values)
        return np.where((values[0] == 0) & (values[1] == 0), 0.0, result) if operation == "divide" else result

    return _Term(evaluate, any(term.per_class for term in terms))


def _joined(method: str, term: _Term) -> _Term:
    if not term.per_class:
        raise ValueError(f"{method}() joins classes, so it needs tp, fp or fn; a count is a total already")
    return _Term(lambda totals: getattr(term.evaluate(totals), method)(axis=1, keepdims=True))
