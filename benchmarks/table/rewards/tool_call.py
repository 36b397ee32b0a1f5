"""Compares the tool calls of a response with the target's."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.offered_tools import parameters_by_name, schema_of, without_defaults
from cutscore.benchmarks.table.rewards.reward import Reward, is_incomplete
from cutscore.benchmarks.table.targets import each_target, json_target
from cutscore.benchmarks.table.values import CellError, as_json, decoded
from cutscore.metrics.json_values import same_json

_SHAPE = '{"name": "...", "arguments": {...}}, a list of them, or [] for no call'
_ANNOUNCES_CALLS = ("tool_calls", "function_call", "tool_use")
# How chat templates write a call, which stays in the text where the server's parser misses it.
_CALL_IN_TEXT = re.compile(
    r"""(?ix) [<\[] [|｜/]? (?:\w{1,20}:)? (?: tool[_▁]?(?:call|use) | function(?:_call|=) | python_tag | invoke\ )
    | \bto=functions\. | ```tool_(?:call|code)
    | "name"\s*:\s*"[^"]{1,100}"\s*,\s*"(?:arguments|parameters)"\s*:"""
)


class ToolCallReward(Reward):
    metric = Metric(binary=True, doc="The calls are the target's, in any order")
    takes = ()

    def read_target(self, cell: Any) -> Any:
        calls = json_target(cell, self.arguments, _SHAPE)
        return None if calls is None else list(map(_call, each_target(calls)))

    def read_reply(self, message: Mapping[str, Any]) -> Any:
        older_form = [message["function_call"]] if "function_call" in message else []
        return self.read_target(message.get("tool_calls") or older_form)

    def prepare(self, records: Sequence[Record]) -> None:
        has_tools = any(record.tools for record in records)
        unchecked = []
        for record in records:
            offered = parameters_by_name(record.tools)
            for call in record.target:
                if offered and call["name"] not in offered:
                    raise InputError(
                        f"the target of {record.place} calls {call['name'][:64]!r}, which is not among its tools "
                        f"({', '.join(offered)[:200]}); correct the name, or add the tool"
                    )
            if not offered and (record.target or not has_tools) and not self.unfit_for_server:
                self.unfit_for_server = (
                    f"{record.place} offers no tools, so the model could call none under reward=tool_call; "
                    "give them in the argument tools or tools_column"
                )
            unchecked += [name for name, parameters in offered.items() if schema_of(parameters) is None]
        docs = {"tool_names": "The calls have the right names, whatever their arguments"}
        if unchecked:
            self.notes = [f"There is no valid_arguments, since the parameters of {unchecked[0]} are not a JSON Schema."]
        elif has_tools:
            docs["valid_arguments"] = "Every call names an offered tool and fits its schema"
        self.further_metrics = {name: Metric(binary=True, doc=doc) for name, doc in docs.items()}

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        offered = parameters_by_name(example.tools)
        if is_incomplete(response) or not (response.tool_calls or _answers_in_words(response, answer, offered)):
            return Score(reward=0.0, answer=None, metrics=dict.fromkeys(self.further_metrics, 0.0))
        calls = [{"name": call.name, "arguments": call.arguments} for call in response.tool_calls]
        made = [_essential(call, offered) for call in calls]
        wanted = [_essential(call, offered) for call in each_target(example.target)]
        named = Counter(call["name"] for call in made) == Counter(call["name"] for call in wanted)
        right = named and all(_count(call, made) == _count(call, wanted) for call in wanted)
        metrics = {"tool_names": float(named)}
        if "valid_arguments" in self.further_metrics:
            metrics["valid_arguments"] = float(all(_is_valid(call, offered) for call in calls))
        return Score(reward=float(right), answer=calls, metrics=metrics)


def _answers_in_words(response: Response, text: str | None, offered: Collection[str]) -> bool:
    """Whether a response with no calls meant to make none: it has text, and neither announces nor writes a call."""
    if text is None or (response.finish_reason or "").lower().startswith(_ANNOUNCES_CALLS):
        return False
    # An offered tool's name as a call, as a JSON value or as ReAct's action.
    name = f"(?:{'|'.join(map(re.escape, offered))})"
    by_name = rf"""\b{name}\(|["']: ?["']{name}["']|\bAction: {name}\b"""
    return not (_CALL_IN_TEXT.search(text) or (offered and re.search(by_name, text)))


def _essential(call: Mapping[str, Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """The call without the arguments that count as absent."""
    parameters = offered.get(call["name"], {})
    return {"name": call["name"], "arguments": without_defaults(call["arguments"], parameters, parameters)}


def _is_valid(call: Mapping[str, Any], offered: Mapping[str, Any]) -> bool:
    schema = schema_of(offered[call["name"]]) if call["name"] in offered else None
    return schema is not None and isinstance(call["arguments"], dict) and schema.fits(call["arguments"])


def _count(call: Any, calls: list[Any]) -> int:
    return sum(same_json(other, call) for other in calls)


def _call(given: Any) -> dict[str, Any]:
    """One call of a target, as its name and arguments. OpenAI's own form is read too."""
    call = given.get("function", given) if isinstance(given, dict) else None
    if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"]):
        raise CellError(f"holds a call with no name; write {_SHAPE}")
    if strays := sorted(call.keys() - {"name", "arguments", "id", "type"}):
        raise CellError(f"holds a call with the key {strays[0][:40]!r}; write {_SHAPE}")
    arguments = as_json(decoded(call.get("arguments") or {}, "the arguments as an object"))
    if not isinstance(arguments, dict):
        raise CellError(f"holds a call whose arguments are a list; write {_SHAPE}")
    return {"name": call["name"], "arguments": arguments}
