"""Compares the tool calls of a response with the target's."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cutscore import InputError, Metric, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.offered_tools import parameters_by_name, schema_of, without_defaults
from cutscore.benchmarks.table.rewards.reward import Reward, Submission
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
    needs_text = False

    def read_target(self, cell: Any) -> Any:
        calls = json_target(cell, self.arguments, _SHAPE)
        return None if calls is None else list(map(_call, each_target(calls)))

    def read_reply(self, message: Mapping[str, Any]) -> Any:
        older_form = [message["function_call"]] if "function_call" in message else []
        return self.read_target(message.get("tool_calls") or older_form)

    def prepare(self, records: Sequence[Record]) -> None:
        self._unchecked_tool: str | None = None
        self._has_tools = any(record.tools for record in records)
        without_tools = (record for record in records if not record.tools and (record.target or not self._has_tools))
        self._place_without_tools = next((record.place for record in without_tools), None)
        for record in records:
            offered = parameters_by_name(record.tools)
            for call in record.target:
                if offered and call["name"] not in offered:
                    raise InputError(
                        f"the target of {record.place} calls {call['name'][:64]!r}, which is not among its tools "
                        f"({', '.join(offered)[:200]}); correct the name, or add the tool"
                    )
            invalid = (name for name, parameters in offered.items() if schema_of(parameters) is None)
            self._unchecked_tool = self._unchecked_tool or next(invalid, None)

    def target(self, record: Record) -> Any:
        return record.target

    def further_metrics(self) -> Mapping[str, Metric]:
        docs = {"tool_names": "The calls have the right names, whatever their arguments"}
        if self._checks_arguments:
            docs["valid_arguments"] = "Every call names an offered tool and fits its schema"
        return {name: Metric(binary=True, doc=doc) for name, doc in docs.items()}

    def notes(self) -> Sequence[str]:
        if self._unchecked_tool is None:
            return ()
        return [f"There is no valid_arguments, since the parameters of {self._unchecked_tool} are not a JSON Schema."]

    def unfit_for_server(self) -> str | None:
        return self._place_without_tools and (
            f"{self._place_without_tools} offers no tools, so the model could call none under reward=tool_call; "
            "give them in the argument tools or tools_column"
        )

    def score(self, submission: Submission) -> Score:
        if not _states_its_calls(submission):
            return Score(reward=0.0, answer=None, metrics=dict.fromkeys(self.further_metrics(), 0.0))
        offered = parameters_by_name(submission.example.tools)
        calls = [{"name": call.name, "arguments": call.arguments} for call in submission.response.tool_calls]
        made, wanted = ([_essential(call, offered) for call in each] for each in (calls, submission.targets))
        named = Counter(call["name"] for call in made) == Counter(call["name"] for call in wanted)
        right = named and all(_count(call, made) == _count(call, wanted) for call in wanted)
        metrics = {"tool_names": float(named)}
        if self._checks_arguments:
            metrics["valid_arguments"] = float(all(_is_valid(call, offered) for call in calls))
        return Score(reward=float(right), answer=calls, metrics=metrics)

    @property
    def _checks_arguments(self) -> bool:
        return self._has_tools and self._unchecked_tool is None


def _states_its_calls(submission: Submission) -> bool:
    """Whether the response's calls are all that the model meant to make. To make none, it must answer in words."""
    response, text = submission.response, submission.answer
    if submission.is_incomplete:
        return False
    announced = (response.finish_reason or "").lower().startswith(_ANNOUNCES_CALLS)
    if response.tool_calls:
        return True
    return not (text is None or announced or _writes_a_call(text, parameters_by_name(submission.example.tools)))


def _writes_a_call(text: str, offered: Collection[str]) -> bool:
    """Whether the text has a template's marker, or an offered tool's name as a call, a JSON value or ReAct's action."""
    name = f"(?:{'|'.join(map(re.escape, offered))})"
    by_name = rf"""\b{name}\(|["']: ?["']{name}["']|\bAction: {name}\b"""
    return bool(_CALL_IN_TEXT.search(text) or (offered and re.search(by_name, text)))


def _essential(call: Mapping[str, Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    parameters = offered.get(call["name"], {})
    return {"name": call["name"], "arguments": without_defaults(call["arguments"], parameters, parameters)}


def _is_valid(call: Mapping[str, Any], offered: Mapping[str, Any]) -> bool:
    schema = schema_of(offered[call["name"]]) if call["name"] in offered else None
    return schema is not None and isinstance(call["arguments"], dict) and schema.fits(call["arguments"])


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
