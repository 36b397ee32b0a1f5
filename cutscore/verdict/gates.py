"""The grammar of gates, and the checks that a gate means something in a run's plan."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cutscore.core.errors import InputError, suggest
from cutscore.core.grading import TOLERANCE
from cutscore.runs.records import RATES, PlannedBenchmark, PlannedExample, is_within
from cutscore.verdict.metric_kinds import TTFTS, Kind, Passing, kind_of, named_kinds, range_of, range_of_change

ALL = "*"
"""In place of a benchmark's name, in a gate on several benchmarks together."""
NODE = "node"
"""In a slice of ordinary tests it takes the node id of a file, a class or a function, as a marker's gate does."""

_SHAPE = "BENCHMARK[TAG=VALUE,...].METRIC[.delta][.low|.high] >= NUMBER, or BENCHMARK.METRIC.no_drop"
_GATE = re.compile(
    r"(?P<benchmark>[\w-]+|\*)(?:\[(?P<slice>.*)\])?\.(?P<metric>[\w-]+(?:[@^]\d+)?)(?P<suffix>(?:\.\w+)*)"
    r"\s*(?:(?P<operator>[<>]=?)\s*(?P<threshold>\S+(?: %)?))?"
)
_SUFFIXES = ("", ".low", ".high", ".delta", ".delta.low", ".delta.high", ".no_drop", ".no_rise")


@dataclass(frozen=True, kw_only=True, slots=True)
class Bound:
    """A gate's comparison with a number, and whether that is made on the value or on an end of its interval."""

    operator: str
    threshold: float
    end: Literal["value", "low", "high"]
    in_percent: bool = False
    """How the threshold was written. It is a share either way."""

    @property
    def is_floor(self) -> bool:
        return self.operator.startswith(">")

    @property
    def edge(self) -> float:
        """Where passing turns to failing, once the tolerance is allowed for."""
        return self.threshold + (-TOLERANCE if self.operator in (">=", "<") else TOLERANCE)

    def admits(self, value: float) -> bool:
        if not math.isfinite(value):
            return False
        if abs(value - self.threshold) <= TOLERANCE:
            return self.operator.endswith("=")
        return (value > self.threshold) == self.is_floor


@dataclass(frozen=True, kw_only=True, slots=True)
class Gate:
    """A condition on one metric of one benchmark, which a run must meet."""

    text: str
    benchmark: str
    slice: Mapping[str, str]
    metric: str
    paired: bool
    """Whether it speaks of the change from a baseline."""
    bound: Bound | None
    """None for `no_drop` and `no_rise`."""
    wants_more: bool
    """Whether a higher value is the safer one."""
    members: Sequence["Gate"] = ()
    """For a gate on `ALL`, the default gates whose examples it tests together."""
    excuses_few: bool = False
    """Whether it leaves the rule on "too few examples to tell" to the gate of which it is a member."""

    def compares_runs(self, benchmark: PlannedBenchmark) -> bool:
        kind = kind_of(benchmark, self.metric)
        return self.paired or self.metric in benchmark.versus or kind in (Kind.CHANGED, Kind.BROKEN)

    @property
    def subject(self) -> str:
        conditions = ",".join(f"{tag}={value}" for tag, value in self.slice.items())
        return f"{self.benchmark}{f'[{conditions}]' if conditions else ''}.{self.metric}"

    def covers(self, example: PlannedExample) -> bool:
        return all(_has_tag(example, tag, value) for tag, value in self.slice.items())


def _has_tag(example: PlannedExample, tag: str, value: str) -> bool:
    if tag == NODE and example.test and tag not in example.tags:
        return is_within(example.test.function, value)
    return example.tags.get(tag) == value


def parse_gate(expression: str) -> Gate:
    """The gate that a user's text states. Raises `InputError`."""
    text = expression.strip()
    if not (match := _GATE.fullmatch(text)):
        raise _refusal(text, f"write it as {_SHAPE}. The operators are >=, >, <= and <.")
    suffix = match["suffix"]
    if suffix not in _SUFFIXES:
        raise _refusal(text, f"{suffix!r} cannot follow the metric. {suggest(suffix, _SUFFIXES[1:])}")
    if suffix == ".no_drop" and match["operator"]:
        raise _refusal(text, "no_drop takes no number; to allow a drop of some size, use .delta >= -0.02")
    if suffix == ".no_rise" and match["operator"]:
        raise _refusal(text, "no_rise takes no number; to allow a rise of some size, use .delta <= 0.02")
    if not suffix.startswith(".no_") and not match["operator"]:
        raise _refusal(text, f"it compares nothing. Write it as {_SHAPE}, in quotes if it is given in a shell.")
    bound = None
    if match["operator"]:
        end: Literal["value", "low", "high"] = "low" if "low" in suffix else "high" if "high" in suffix else "value"
        number = match["threshold"]
        bound = Bound(operator=match["operator"], threshold=_threshold(text, number), end=end, in_percent="%" in number)
    return Gate(
        text=text,
        benchmark=match["benchmark"],
        slice={} if match["slice"] is None else _slice(text, match["slice"]),
        metric=match["metric"],
        paired=suffix.startswith((".delta", ".no_")),
        bound=bound,
        wants_more=bound.is_floor if bound else suffix == ".no_drop",
    )


def check_gate(
    gate: Gate, benchmark: PlannedBenchmark, *, has_baseline: bool, rollouts: int = 1, streams: bool = False
) -> None:
    """Raises `InputError` for a gate that this run could not decide, or that would always give the same verdict."""
    _check_form(gate, benchmark, rollouts)
    if gate.metric in TTFTS and kind_of(benchmark, gate.metric) is Kind.LATENCY and not streams:
        raise _refusal(gate.text, "only a streamed response has a time to its first token, so it needs --eval-stream")
    if gate.bound:
        _check_threshold(gate, gate.bound, benchmark)
    if gate.compares_runs(benchmark) and not has_baseline:
        raise _refusal(gate.text, "it compares with an earlier run, so it needs --eval-baseline=RUN")
    if benchmark.why_part:  # the slice may lie in the rest
        return
    for tag, value in gate.slice.items():
        if tag == NODE and benchmark.is_ordinary_test:
            continue
        values = {example.tags[tag] for example in benchmark.examples if tag in example.tags}
        if not values:
            tags = {name for example in benchmark.examples for name in example.tags}
            raise _refusal(gate.text, f"{benchmark.name} has no tag {tag!r}. {suggest(tag, tags)}")
        if value not in values:
            raise _refusal(gate.text, f"no example of this run has {tag}={value}. {suggest(value, values)}")
        if gate.metric in benchmark.set_metrics and tag in benchmark.set_metrics[gate.metric].not_by:
            raise _refusal(gate.text, f"{gate.metric} is not defined within a slice by {tag}")
    if not any(map(gate.covers, benchmark.examples)):
        raise _refusal(gate.text, "no example of this run is in that slice")


def _check_form(gate: Gate, benchmark: PlannedBenchmark, rollouts: int) -> None:
    kind = kind_of(benchmark, gate.metric)
    if kind is None:
        hint = suggest(gate.metric, named_kinds(benchmark))
        raise _refusal(gate.text, f"{benchmark.name} has no metric {gate.metric!r}. {hint}")
    if gate.bound is None and gate.wants_more and gate.metric in RATES:
        raise _refusal(
            gate.text, f"a drop in {gate.metric} is good news; to refuse a rise, use .no_rise or .delta <= 0"
        )
    if kind in (Kind.LATENCY, Kind.TOKENS) and not (gate.bound and gate.bound.end == "value"):
        raise _refusal(gate.text, f"{gate.metric} gates only on its value and on .delta")
    if kind is Kind.BROKEN and (gate.paired or gate.wants_more or (gate.bound and gate.bound.end != "value")):
        raise _refusal(gate.text, f"broken is a count, and takes an upper limit, as in {gate.subject} <= 2")
    if kind is Kind.BROKEN and not benchmark.is_ordinary_test and rollouts < 2:
        raise _refusal(gate.text, "only ordinary tests are rechecked, so it needs --eval-rollouts=2 or more")
    if kind in (Kind.CHANGED, Kind.LABELLED) and gate.paired:
        raise _refusal(gate.text, f"a baseline has no {gate.metric} of its own, so gate on the value")
    if passing := Passing.named(gate.metric):
        if not benchmark.metrics["reward"].binary:
            raise _refusal(
                gate.text, f"{gate.metric} needs a reward that is declared binary; {benchmark.name}'s is not"
            )
        if passing.tries > rollouts:
            raise _refusal(gate.text, f"it needs --eval-rollouts={passing.tries} or more, and the run has {rollouts}")


def _check_threshold(gate: Gate, bound: Bound, benchmark: PlannedBenchmark) -> None:
    low, high = range_of(benchmark, gate.metric)
    is_share = low >= -1 and high <= 1
    if bound.in_percent and not is_share:
        raise _refusal(gate.text, f"{gate.metric} runs from {low:g} to {high:g}, so write its number without %")
    subject = gate.metric
    if gate.paired:
        subject, (low, high) = f"a change in {gate.metric}", range_of_change(benchmark, gate.metric)
    if low - TOLERANCE <= bound.threshold <= high + TOLERANCE:
        return
    cause = f"{subject} runs from {low:g} to {high:g}, so this gate would always pass or always fail."
    if is_share and not bound.in_percent and low <= (share := bound.threshold / 100) <= high:
        cause += f" Did you mean {share:.12g} or {bound.threshold:.12g}%?"
    raise _refusal(gate.text, cause)


def _threshold(text: str, number: str) -> float:
    try:
        threshold = float(number.replace("−", "-").removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        threshold = math.nan
    if not math.isfinite(threshold):
        raise _refusal(text, f"{number!r} is not a number such as 0.9 or 90%")
    return threshold


def _slice(text: str, conditions: str) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for condition in re.split(r",(?=[^,=]*=)", conditions):  # a value may hold commas
        tag, equals, value = (part.strip() for part in condition.partition("="))
        if not (tag and equals) or tag in chosen:
            raise _refusal(text, "a slice is [TAG=VALUE,...], with each tag once")
        chosen[tag] = value
    return chosen


def _refusal(text: str, cause: str) -> InputError:
    return InputError(f"gate {text!r}: {cause}")
