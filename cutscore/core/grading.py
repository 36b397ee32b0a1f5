"""A checked score, and how it reads when it falls short."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from cutscore.core.errors import suggest
from cutscore.core.escaping import one_line
from cutscore.core.finish_reasons import is_cut_off
from cutscore.core.types import Example, Metric, Response, Score

TOLERANCE = 1e-9
"""Values this close are equal, so that rounding decides no verdict."""

_CONTEXT = 40
_SHOWN = 200


@dataclass(frozen=True, kw_only=True, slots=True)
class Grade:
    """What `eval_grade` returns: a case's score, and whether it reaches the minimum."""

    example: Example = field(repr=False)
    response: Response = field(repr=False)
    score: Score = field(repr=False)
    minimum: float | None
    """The value of `--eval-case-min`."""

    @property
    def reward(self) -> float:
        return self.score.reward

    @property
    def passed(self) -> bool:
        return self.minimum is None or self.reward >= self.minimum - TOLERANCE

    def explain(self) -> str:
        """The reward, and where the answer first departs from the target."""
        lines = [f"reward {self.reward:.10g}" + ("" if self.passed else f" is below the minimum {self.minimum:.10g}")]
        if self.score.reason:
            lines.append(one_line(self.score.reason, _SHOWN))
        if is_cut_off(self.response.finish_reason):
            lines.append("the response was cut off at the token limit")
        target, answer = self.example.target, self.score.answer
        if answer is None:
            lines.append(f"no answer in the required form; the response was: {one_line(self.response.text, _SHOWN)}")
        if isinstance(target, str) and isinstance(answer, str) and target != answer:
            return "\n".join(lines + _first_difference(target.strip(), answer.strip()))
        lines.append(f"target: {one_line(repr(target), _SHOWN)}")
        if answer is not None:
            lines.append(f"answer: {one_line(repr(answer), _SHOWN)}")
        return "\n".join(lines)


def _first_difference(target: str, answer: str) -> list[str]:
    position = len(commonprefix([target, answer]))  # noqa: RUF071 - these are texts, not paths
    start = max(position - _CONTEXT, 0)

    def excerpt(text: str, end: int) -> str:
        # Escapes show a difference in white space, and keep the caret under its character.
        return ("..." if start else "") + "".join(repr(character)[1:-1] for character in text[start:end])

    def line(label: str, text: str) -> str:
        end = position + _CONTEXT
        return f"{label}: {excerpt(text, end)}{'...' if len(text) > end else ''}"

    return [
        f"first difference at character {position + 1} (the target has {len(target)}, the answer {len(answer)}):",
        line("target", target),
        line("answer", answer),
        " " * (len("answer: ") + len(excerpt(target, position))) + "^",
    ]


def checked_score(
    score: object, metrics: Mapping[str, Metric], classes: Collection[str], counts: Collection[str]
) -> Score:
    """The score with plain numbers. Raises ValueError if it breaks what its benchmark declared."""
    if not isinstance(score, Score):
        raise ValueError(f"score() must return a cutscore.Score, but returned a {type(score).__name__}")
    for name in score.metrics:
        if name not in metrics:
            raise ValueError(f"the metric {name!r} is not declared in `metrics`. {suggest(name, metrics)}")
    for truth, answered in score.labels:
        for label in (truth,) if answered is None else (truth, answered):
            if label not in classes:
                raise ValueError(f"the label {label!r} is not one of class_names()")
    for name, count in score.counts.items():
        if name not in counts:
            raise ValueError(f"no set metric's formula uses the count {name!r}. {suggest(name, counts)}")
        if not math.isfinite(count):
            raise ValueError(f"the count {name} is {count}")
    try:
        json.dumps(score.answer, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the answer must be a JSON value: {error}") from None
    return Score(
        reward=in_range("reward", score.reward, metrics["reward"]),
        answer=score.answer,
        metrics={name: in_range(name, value, metrics[name]) for name, value in score.metrics.items()},
        labels=tuple((truth, answered) for truth, answered in score.labels),
        counts={name: float(count) for name, count in score.counts.items()},
        reason=None if score.reason is None else str(score.reason),
    )


def in_range(name: str, value: Any, metric: Metric) -> float:
    """The value as a plain number. Raises ValueError unless the metric can have it."""
    low, high = metric.range
    if not hasattr(value, "__float__") or not low - TOLERANCE <= float(value) <= high + TOLERANCE:
        raise ValueError(f"{name} is {value!r}, not a number in its range of {low:g} to {high:g}")
    if metric.binary and value not in metric.range:
        raise ValueError(f"{name} is {value!r}, but it is declared binary: {low:g} or {high:g}")
    return min(max(float(value), low), high)
