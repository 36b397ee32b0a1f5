"""Reads the conversation in an app's request, to any of the three APIs, as chat messages that hold only text."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from cutscore.core.messages import chat_call, read_tool_call
from cutscore.core.types import Message
from cutscore.models.json_paths import at, list_at

_INLINE_FILE = re.compile(r"data:[\w/+.-]+;base64,[\w+/=-]+")
_NOT_TEXT = ("tool_use", "tool_result", "thinking", "redacted_thinking")


def extend_conversation(messages: list[Message], items: Sequence[Any]) -> None:
    """Add the items of a request's `messages` or `input`. Responses has an item for each tool call of one message."""
    for item in items:
        for message in _messages_in(item):
            if item.get("type") == "function_call" and messages and messages[-1]["role"] == "assistant":
                calls = [*messages[-1].get("tool_calls", ()), *message["tool_calls"]]
                messages[-1] = {**messages[-1], "tool_calls": calls}
            else:
                messages.append(message)


def chat_message(role: str, content: Any, calls: Sequence[Any] = ()) -> Message:
    """One spelling for a message, so that a reply is known again when the app sends it back."""
    message: dict[str, Any] = {"role": role, "content": text_in(content)}
    return message | {"tool_calls": list(map(_tool_call, calls))} if calls else message


def text_in(content: Any) -> str:
    """The text of a message's content. An image or a file is only named."""
    if isinstance(content, list):
        return "\n".join(text_in(part) for part in content if at(part, "type") not in _NOT_TEXT)
    if isinstance(content, dict):
        return text_in(content.get("text", f"({content.get('type')})"))
    return "" if content is None else _INLINE_FILE.sub("(file)", str(content))


def _messages_in(item: dict[str, Any]) -> Iterator[Message]:
    kind, role = item.get("type"), item.get("role")
    if kind == "function_call":
        yield chat_message("assistant", None, [item | {"id": item.get("call_id")}])
    elif kind == "function_call_output":
        yield _tool_result(item.get("call_id"), item.get("output"))
    elif role == "tool":
        yield _tool_result(item.get("tool_call_id"), item.get("content"))
    elif role:
        blocks = list_at(item, "content")
        results = [block for block in blocks if at(block, "type") == "tool_result"]
        uses = [block | {"arguments": block.get("input")} for block in blocks if at(block, "type") == "tool_use"]
        yield from (_tool_result(block.get("tool_use_id"), block.get("content")) for block in results)
        if not results or len(results) < len(blocks):
            yield chat_message(str(role), item.get("content"), uses or list_at(item, "tool_calls"))
    elif kind != "reasoning":
        yield chat_message("other", item)


def _tool_result(call_id: Any, content: Any) -> Message:
    return {**chat_message("tool", content), "tool_call_id": str(call_id)}


def _tool_call(given: Any) -> Message:
    call = read_tool_call(given)
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    if call.arguments is None:  # not JSON, so as the model wrote them
        arguments = str(at(given, "function", "arguments") or given.get("arguments"))
    return chat_call(call.id, call.name, arguments)
