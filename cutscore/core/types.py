"""The values that pass between a benchmark and a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cutscore.core.finish_reasons import Ending, ending_of

Message = Mapping[str, Any]
"""An OpenAI chat message. Where its content is a list, a part may be an `Image`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Example:
    """One task of a benchmark: the prompt, and what a right answer is."""

    id: str
    messages: Sequence[Message]
    target: Any
    """What a right answer is, as any JSON value."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Each tag's values become slices of the results."""
    cluster: str | None = None
    """Examples of one cluster, such as questions on one page, count as dependent."""
    data: str = ""
    """The input without the prompt's wording. A baseline must match it, as it must the target and images."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """JSON values for the user's own code: a `python:` model or a reward function that names `inputs`."""
    criteria: Mapping[str, str | Mapping[str, Any]] = field(default_factory=dict)
    """Questions for the judge, by name. Each name is a metric.

    One is a question to which yes is good, or `{"question": ..., "scale": [1, 5]}`, or
    `{"question": ..., "versus": "baseline"}`.
    """
    tools: Sequence[Mapping[str, Any]] = ()
    """OpenAI tool definitions, sent with each request."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", str(self.id))
        object.__setattr__(self, "tags", {str(tag): str(value) for tag, value in self.tags.items()})
        if self.cluster is not None:
            object.__setattr__(self, "cluster", str(self.cluster))


@dataclass(frozen=True, kw_only=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """A part of `prompt_tokens`."""
    reasoning_tokens: int = 0
    """A part of `completion_tokens`."""
    cost: float | None = None
    """As the provider reported it."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: Any
    """None where the model's arguments are not JSON."""
    id: str = ""


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the judge found on one criterion of one response."""

    passed: bool
    """True for a yes, for the top of a scale, and for a `versus` that the response did not lose."""
    reason: str = ""
    value: float = math.nan
    """The criterion's metric: the number on a scale; 1, 0.5 or 0 for a win, tie or loss; by default 1 if it passed."""
    order_decided: bool = False
    """Whether a `versus` is a tie because the judge's verdict changed with the order of the two responses."""

    def __post_init__(self) -> None:
        if math.isnan(self.value):
            object.__setattr__(self, "value", float(self.passed))


@dataclass(frozen=True, kw_only=True, slots=True)
class Response:
    """What a model answered. A new field needs a default, and then reaches every file and process by itself."""

    text: str
    """The text of the last assistant message."""
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    latency: float | None = None
    """Seconds that the answered attempt took. Like the usage, it adds up over the turns."""
    tool_calls: Sequence[ToolCall] = ()
    messages: Sequence[Message] = ()
    """All that followed the example's messages."""
    judgements: Mapping[str, Judgement] = field(default_factory=dict)
    """By the name of the criterion."""
    context: Sequence[str] = ()
    """Texts that the answer should rest on, such as retrieved passages. One text may be given as it is."""
    ttft: float | None = None
    """Seconds to the first text, reasoning or tool call, where the response was streamed."""
    served_model: str | None = None
    """The model's name as the server gave it."""
    is_json: bool = False
    """Whether the text is the JSON of an object or list that the user's code or data gave in place of text."""
    retried_tool_failure: bool = False
    """Whether an earlier attempt failed in a way that may hide a malformed tool call, such as with status 500."""

    def __post_init__(self) -> None:
        if isinstance(self.context, str):
            object.__setattr__(self, "context", [self.context])

    @property
    def ending(self) -> Ending | None:
        """What the finish reason means, whichever provider's word it is. None if it is absent or unknown."""
        return ending_of(self.finish_reason)


@dataclass(frozen=True, kw_only=True, slots=True)
class Score:
    """What a benchmark makes of one response."""

    reward: float
    answer: Any
    """What the parser read, as any JSON value. None means unparsed."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """A metric that is absent does not apply to this case."""
    labels: Sequence[tuple[str, str | None]] = ()
    """(true class, answered class or None) for each decision. Feeds set metrics and the confusion matrix."""
    counts: Mapping[str, float] = field(default_factory=dict)
    """Numbers that set metrics add up over the cases."""
    reason: str | None = None
    """A sentence that reports show beside the reward."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Metric:
    """A number that each case has, reported as its mean."""

    range: tuple[float, float] = (0.0, 1.0)
    binary: bool = False
    """Whether only the two ends of the range can occur."""
    doc: str = ""

    def __post_init__(self) -> None:
        _check_range(self.range)


@dataclass(frozen=True, kw_only=True, slots=True)
class SetMetric:
    """A number that only a set of cases has, such as F1.

    It is a formula and not a function, so that a run folder can be judged again without the benchmark's code.
    """

    formula: str
    """Arithmetic on the totals of `Score.counts`, and on `tp`, `fp` and `fn`, which hold a total for each class."""
    range: tuple[float, float] = (0.0, 1.0)
    doc: str = ""
    not_by: tuple[str, ...] = ()
    """Tags in whose slices the metric means nothing, such as the true class."""

    def __post_init__(self) -> None:
        _check_range(self.range)


def _check_range(bounds: tuple[float, float]) -> None:
    low, high = bounds
    if not (math.isfinite(low) and math.isfinite(high) and low < high):
        raise ValueError(f"a metric's range must be finite and rising, because intervals rest on it; got {bounds}")
