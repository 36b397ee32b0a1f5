"""Reads the tool calls of an assistant message, and gives each an id that a result can name."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from cutscore.core.messages import means_no_arguments, read_tool_call
from cutscore.core.types import Message, ToolCall

MOST_DEPTH = 64
"""Of the JSON that a response holds. Whatever reads the journal may recurse this far."""


def fits_journal(value: Any) -> bool:
    """Whether a JSON value is finite, and nested no deeper than the limit."""
    level = [value]
    for _ in range(MOST_DEPTH + 1):
        if any(isinstance(each, float) and not math.isfinite(each) for each in level):
            return False
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [inner for values in nested for inner in values]):
            return True
    return False


def is_call_list(calls: Any) -> bool:
    return isinstance(calls, list) and all(
        isinstance(call, dict) and isinstance(call.get("function") or {}, dict) for call in calls
    )


def read_calls(calls: Sequence[Message]) -> list[ToolCall]:
    read = map(read_tool_call, calls)
    return [call if fits_journal(call.arguments) else replace(call, arguments=None) for call in read]


def completed_calls(calls: Sequence[Message], conversation: Sequence[Message]) -> list[Message]:
    """The calls in a form that servers take back: each with an id, and with `{}` for no arguments.

    An id that the model gave stays, even if it has given it before.
    """
    earlier = [call for message in conversation for call in message.get("tool_calls") or ()]
    fresh = _ids_other_than({str(call.get("id")) for call in (*earlier, *calls)})
    return [_with_arguments(call if call.get("id") else {**call, "id": next(fresh)}) for call in calls]


def sends_back_broken_call(conversation: Sequence[Message]) -> bool:
    """Whether the assistant's last message has a call whose arguments are not a JSON object."""
    last = next((message for message in reversed(conversation) if message.get("role") == "assistant"), {})
    return any(not isinstance(read_tool_call(call).arguments, dict) for call in last.get("tool_calls") or ())


def _with_arguments(call: Message) -> Message:
    function = call.get("function")
    if function and means_no_arguments(function.get("arguments")):
        return {**call, "function": {**function, "arguments": "{}"}}
    return call


def _ids_other_than(taken: set[str]) -> Iterator[str]:
    """Unused ids for calls. Mistral demands 9 letters or digits."""
    return (name for number in count(1) if (name := f"call{number:05}") not in taken)
