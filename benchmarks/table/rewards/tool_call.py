"""Compares the tool calls of a response with the target's."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from cutscore import Metric, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.base import Attempt, Reward
from cutscore.benchmarks.table.targets import each_target, json_target
from cutscore.benchmarks.table.values import CellError, as_json, decoded
from cutscore.metrics.json_values import same_json

_SHAPE = '{"name": "...", "arguments": {...}}, a list of them, or [] for no call'


class ToolCalls(Reward):
    metric = Metric(binary=True, doc="The calls are the target's, in any order")

    def read_target(self, cell: Any) -> Any:
        calls = json_target(cell, self.arguments, _SHAPE)
        return None if calls is None else list(map(_call, each_target(calls)))

    def read_reply(self, message: Mapping[str, Any]) -> Any:
        older_form = [message["function_call"]] if "function_call" in message else []
        return self.read_target(message.get("tool_calls") or older_form)

    def target(self, record: Record) -> Any:
        return record.target

    def further_metrics(self) -> Mapping[str, Metric]:
        return {"tool_names": Metric(binary=True, doc="The calls have the right names, whatever their arguments")}

    def score(self, attempt: Attempt) -> Score:
        calls = [{"name": call.name, "arguments": call.arguments} for call in attempt.response.tool_calls]
        named = Counter(call["name"] for call in calls) == Counter(call["name"] for call in attempt.targets)
        right = named and all(_count(call, calls) == _count(call, attempt.targets) for call in attempt.targets)
        return Score(reward=float(right), answer=calls, metrics={"tool_names": float(named)})


def _count(call: Any, calls: list[Any]) -> int:
    return sum(same_json(other, call) for other in calls)


def _call(given: Any) -> dict[str, Any]:
    """OpenAI's own form is read too."""
    call = given.get("function", given) if isinstance(given, dict) else None
    if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"]):
        raise CellError(f"holds a call with no name; write {_SHAPE}")
    if strays := sorted(call.keys() - {"name", "arguments", "id", "type"}):
        raise CellError(f"holds a call with the key {strays[0][:40]!r}; write {_SHAPE}")
    arguments = as_json(decoded(call.get("arguments") or {}, "the arguments as an object"))
    if not isinstance(arguments, dict):
        raise CellError(f"holds a call whose arguments are a list; write {_SHAPE}")
    return {"name": call["name"], "arguments": arguments}
