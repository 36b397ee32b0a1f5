"""Reads and rewrites the parts of chat messages."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cutscore.core.images import Image
from cutscore.core.types import Message, Response, ToolCall


def parts_of(message: Message) -> Sequence[Any]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or ()


def images_in(messages: Sequence[Message]) -> Iterator[Image]:
    return (part for message in messages for part in parts_of(message) if isinstance(part, Image))


def replace_images(messages: Sequence[Message], replacement: Callable[[Image], Any]) -> list[dict[str, Any]]:
    """A copy of the messages in which each image has become `replacement(image)`."""
    copies = [dict(message) for message in messages]
    for message in copies:
        if isinstance(content := message.get("content"), list | tuple):
            message["content"] = [replacement(part) if isinstance(part, Image) else part for part in content]
    return copies


def transcript_of(messages: Sequence[Message]) -> str:
    """The messages as plain text for people."""
    return "\n\n".join(f"[{message['role']}]\n{text_of(message)}" for message in messages)


def text_of(message: Message) -> str:
    """Its content and its tool calls, for people or a judge to read."""
    calls = (call.get("function") or call for call in message.get("tool_calls") or ())
    return "\n".join([*map(_shown, parts_of(message)), *(_shown_call(call) for call in calls)])


def read_tool_call(call: Mapping[str, Any]) -> ToolCall:
    """A call in OpenAI's form or in that of `results.jsonl`. Arguments that are not JSON become None."""
    function = call.get("function")
    source = function if isinstance(function, Mapping) else call
    arguments = source.get("arguments", {})
    if source is function and means_no_arguments(arguments):  # in our own form, null stands for malformed ones
        arguments = {}
    elif isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
            json.dumps(arguments, allow_nan=False)
        except (ValueError, RecursionError):
            arguments = None
    return ToolCall(str(source.get("name") or ""), arguments, str(call.get("id") or ""))


def means_no_arguments(arguments: Any) -> bool:
    """Whether they are one of the ways, other than `{}`, in which models call a tool that takes none."""
    return arguments is None or (isinstance(arguments, str) and arguments.strip() in ("", "null"))


def assistant_message(response: Response) -> Message:
    """The message that a response stands for, where the model did not give its own."""
    message: dict[str, Any] = {"role": "assistant", "content": response.text}
    if response.tool_calls:
        message["tool_calls"] = [
            chat_call(call.id, call.name, json.dumps(call.arguments)) for call in response.tool_calls
        ]
    return message


def chat_call(call_id: Any, name: Any, arguments: Any) -> Message:
    """A tool call as a chat message holds it."""
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _shown_call(call: Mapping[str, Any]) -> str:
    arguments = call.get("arguments")
    return f"(calls {call.get('name')} with {arguments if isinstance(arguments, str) else json.dumps(arguments)})"


def _shown(part: Any) -> str:
    return "(image)" if isinstance(part, Image) else str(part.get("text", f"({part.get('type')})"))


def is_message(message: object) -> bool:
    return (
        isinstance(message, dict)
        and isinstance(message.get("role"), str)
        and isinstance(message.get("content"), str | list | tuple | None)
        and all(isinstance(part, dict | Image) for part in parts_of(message))
    )
