"""Scores with a function of the user's."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from importlib import import_module
from types import CodeType
from typing import Any

from cutscore import InputError, Metric, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.rewards.base import AnyTarget, Attempt


class Function(AnyTarget):
    def __init__(self, arguments: TableArguments) -> None:
        super().__init__(arguments)
        self._function = _imported(arguments)
        self._metrics = dict(getattr(self._function, "metrics", {}))
        self.metric = self._metrics.pop("reward", Metric(doc=f"The score that {arguments.reward} gives"))
        source = "\0".join(_sources(self._function, set()))
        self._digest = hashlib.sha256(source.encode(errors="surrogatepass")).hexdigest()[:16]

    def further_metrics(self) -> Mapping[str, Metric | SetMetric]:
        return self._metrics

    def settings(self) -> Mapping[str, object]:
        return {"function": self._digest}

    def score(self, attempt: Attempt) -> Score:
        if attempt.answer is None:
            lows = {name: metric.range[0] for name, metric in self._metrics.items() if isinstance(metric, Metric)}
            return Score(reward=0.0, answer=None, metrics=lows)
        scores = (self._call(attempt.answer, target, attempt.example.inputs) for target in attempt.targets)
        return max(scores, key=lambda score: score.reward)

    def _call(self, answer: str, target: Any, inputs: Mapping[str, Any]) -> Score:
        result = self._function(answer, deepcopy(target), deepcopy(inputs))
        score = result if isinstance(result, Score) else Score(reward=result, answer=answer)
        if not (hasattr(score.reward, "__float__") and -1e-9 <= float(score.reward) <= 1 + 1e-9):
            raise ValueError(
                f"{self.arguments.reward} gave {repr(score.reward)[:80]}, not a bool, a number from 0 to 1 or a Score"
            )
        return score if score is result else Score(reward=float(result), answer=answer)


def _imported(arguments: TableArguments) -> Callable[..., Any]:
    _, module_name, name = arguments.reward.split(":")
    if str(arguments.root) not in sys.path:
        sys.path.insert(0, str(arguments.root))
    if str(arguments.path.parent) not in sys.path:
        sys.path.append(str(arguments.path.parent))
    try:
        module = import_module(module_name.removesuffix(".py").replace("/", "."))
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot import the reward's module {module_name} from {arguments.root}: {cause}") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise InputError(f"{module_name} has no function {name!r}, which the argument reward names")
    try:
        inspect.signature(function).bind("answer", "target", "inputs")
    except (TypeError, ValueError):
        raise InputError(f"the reward {name} must take three arguments: (answer, target, inputs)") from None
    if inspect.iscoroutinefunction(function):
        raise InputError(f"the reward {name} must be a plain function, not an async one")
    return function


def _sources(function: Any, seen: set[int]) -> Iterator[str]:
    """Its source, and the functions and numbers of its module that it uses. The app may share that module."""
    function = inspect.unwrap(function)
    if id(function) in seen:
        return
    seen.add(id(function))
    if isinstance(function, partial):
        yield repr([each for each in (*function.args, *function.keywords.values()) if isinstance(each, int | float)])
        yield from _sources(function.func, seen)
        return
    try:
        yield inspect.getsource(function if inspect.isroutine(function) else type(function))
    except (OSError, TypeError):
        raise InputError(f"the source of {function!r} cannot be read; call it from a function in a file") from None
    for name in _names(function.__code__) if inspect.isfunction(function) else ():
        value = function.__globals__.get(name)
        if isinstance(value, int | float):
            yield f"{name}={value}"
        elif inspect.isfunction(value) and value.__module__ == function.__module__:
            yield from _sources(value, seen)


def _names(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return sorted({*code.co_names, *inner})
