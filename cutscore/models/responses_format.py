"""The wire format of OpenAI's Responses API. The rest of cutscore keeps a conversation as chat messages."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.finish_reasons import ending_of
from cutscore.core.messages import chat_call, parts_of
from cutscore.core.types import Message
from cutscore.models.bodies import StreamJoiner
from cutscore.models.json_paths import at, figure_at, list_at, parsed
from cutscore.models.model import Prompt
from cutscore.models.refusals import CONTRADICTION
from cutscore.models.wire_format import WireFormat

OUTPUT_ITEMS = "output_items"
"""The key under which an assistant's message keeps the items that it came as, since the next turn sends them back."""

_RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}
# OpenAI refuses these, but other servers pass over them in silence.
_CHAT_ONLY = {
    **dict.fromkeys(["seed", "stop"], "leave it out"),
    "response_format": 'give it as {"text": {"format": ...}}',
    "reasoning_effort": 'give it as {"reasoning": {"effort": ...}}',
}
_ENCRYPTED_REASONING = "reasoning.encrypted_content"
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesStream(StreamJoiner):
    """Takes the whole response from a stream's last event, and checks it against the pieces before."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Any] = []
        self._text: list[str] = []
        self._arguments: defaultdict[str, list[str]] = defaultdict(list)
        self._body: Any = None

    def add(self, event: Any) -> None:
        kind = at(event, "type")
        if isinstance(piece := at(event, "delta"), str) and piece:
            self.size, self.has_token = self.size + len(piece), True
            if kind == "response.output_text.delta":
                self._text.append(piece)
            elif kind == "response.function_call_arguments.delta":
                call = event.get("output_index", event.get("item_id", len(self._items)))
                self._arguments[str(call)].append(piece)
        elif kind == "response.output_item.added":
            self.has_token = self.has_token or at(event, "item", "type") == "function_call"
        elif kind == "response.output_item.done":
            self._items.append(at(event, "item"))
        elif kind in _LAST_EVENTS and isinstance(response := at(event, "response"), dict):
            # Some servers do not repeat the items at the end.
            output = response.get("output") or self._items
            self._body = {"status": kind.removeprefix("response."), **response, "output": output}
        elif kind == "error" or at(event, "error"):
            self._body = {"error": at(event, "error") or event}
        self.is_done = self._body is not None

    def body(self) -> Any:
        if not self._body or self._body.get("error") or self._agrees_with_pieces():
            return self._body
        return self._body | {"error": f"{CONTRADICTION}: its last event holds another response than its deltas"}

    def _agrees_with_pieces(self) -> bool:
        if ending_of(_stated_reason(self._body)) in ("filtered", "failed"):  # the output may be withheld
            return True
        output = list_at(self._body, "output")
        text = "".join(_item_text(item) for item in output if at(item, "type") == "message")
        arguments = [_comparable(at(item, "arguments")) for item in output]
        if self._text and _comparable("".join(self._text)) != _comparable(text):
            return False
        return all(_comparable("".join(pieces)) in arguments for pieces in self._arguments.values())


class ResponsesFormat(WireFormat):
    resource = "responses"
    joiner = ResponsesStream

    def settings(self, model: str, sampling: Mapping[str, Any], *, stream: bool) -> Mapping[str, Any]:
        for name, fix in _CHAT_ONLY.items():
            if name in sampling:
                raise InputError(f"responses:{model} takes no sampling option {name}; {fix}")
        # By default the provider keeps the user's data. Without that, reasoning has to travel with the conversation.
        own = {"model": model, "store": False, "include": [_ENCRYPTED_REASONING]}
        if stream:
            own["stream"] = True
        return own | {_RENAMED.get(name, name): value for name, value in sampling.items()}

    def request(self, settings: Mapping[str, Any], prompt: Prompt) -> Mapping[str, Any]:
        tools = {"tools": list(map(_flat_tool, prompt.tools))} if prompt.tools else {}
        return {**settings, "input": [item for message in prompt.messages for item in _items(message)], **tools}

    def corrected(self, settings: Mapping[str, Any], refusal: str) -> Mapping[str, Any] | None:
        if settings.get("include") == [_ENCRYPTED_REASONING] and "Encrypted content is not supported" in refusal:
            return {name: value for name, value in settings.items() if name != "include"}
        return None

    def as_completion(self, body: Any, settings: Mapping[str, Any]) -> Any:
        if not isinstance(body, dict):
            return body
        counts = body["usage"] if isinstance(body.get("usage"), dict) else {}
        usage = {name.replace("input_", "prompt_").replace("output_", "completion_"): counts[name] for name in counts}
        if body.get("error") or not isinstance(body.get("output"), list):
            return body | {"usage": usage}
        message = _message(body["output"])
        reason = _finish_reason(body, message, figure_at(settings, "max_output_tokens"))
        return {"choices": [{"message": message, "finish_reason": reason}], "model": body.get("model"), "usage": usage}


def _comparable(text: Any) -> Any:
    """What a text says, whatever its spacing and its JSON escapes."""
    return parsed(text) or "".join(str(text).split())


def _flat_tool(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """The tool in this API's form. `strict` is on by default here, and would make optional properties required."""
    if not isinstance(tool.get("function"), Mapping):
        return tool
    return {"type": "function", "parameters": {"type": "object", "properties": {}}, "strict": False, **tool["function"]}


def _items(message: Message) -> Iterator[Any]:
    role, content = message["role"], message.get("content")
    if OUTPUT_ITEMS in message:
        items = list(message[OUTPUT_ITEMS])
        while items and at(items, -1, "type") == "reasoning":  # OpenAI refuses reasoning that nothing follows
            items.pop()
        yield from items
    elif role == "tool":
        output = content if isinstance(content, str) else list(map(_input_part, parts_of(message)))
        yield {"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": output}
    elif role == "assistant":
        if text := "".join(part["text"] for part in parts_of(message) if part.get("type") == "text"):
            yield {"type": "message", "role": role, "content": text}
        for call in message.get("tool_calls") or ():
            name, arguments = at(call, "function", "name"), at(call, "function", "arguments")
            yield {"type": "function_call", "call_id": call.get("id"), "name": name, "arguments": arguments}
    else:
        yield {"type": "message", "role": role, "content": list(map(_input_part, parts_of(message)))}


def _input_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    if part.get("type") == "text":
        return {"type": "input_text", "text": part["text"]}
    if part.get("type") == "image_url":
        detail = at(part, "image_url", "detail") or "auto"
        return {"type": "input_image", "image_url": at(part, "image_url", "url"), "detail": detail}
    return part


def _message(output: list[Any]) -> dict[str, Any]:
    def of_type(kind: str) -> list[Any]:
        return [item for item in output if at(item, "type") == kind]

    answers = [item for item in of_type("message") if item.get("phase") != "commentary"]
    parts = [part for item in answers for part in list_at(item, "content")]
    thoughts = [part for item in of_type("reasoning") for part in list_at(item, "content") or list_at(item, "summary")]
    uses = of_type("function_call")
    calls = [chat_call(use.get("call_id"), use.get("name"), use.get("arguments")) for use in uses]
    says_more = len(output) > len(answers) or any(item.get("phase") for item in answers)
    extras = {
        "refusal": "".join(_texts(parts, "refusal")),
        "reasoning": "\n\n".join(_texts(thoughts, "text")),
        "tool_calls": calls,
        OUTPUT_ITEMS: output if says_more else None,
    }
    text = "\n\n".join(filter(None, map(_item_text, answers)))
    return {"role": "assistant", "content": text, **{name: value for name, value in extras.items() if value}}


def _item_text(item: Any) -> str:
    return "".join(_texts(list_at(item, "content"), "text") or _texts([item], "content"))


def _texts(parts: list[Any], name: str) -> list[str]:
    return [text for part in parts if isinstance(text := at(part, name), str)]


def _finish_reason(body: dict[str, Any], message: dict[str, Any], most_tokens: int | None) -> Any:
    if body.get("status") != "completed":
        return _stated_reason(body)
    # llama.cpp calls every response completed. A count above the cap is xAI's, which includes uncapped reasoning.
    if most_tokens and figure_at(body, "usage", "output_tokens") == most_tokens:
        return "max_output_tokens"
    return "tool_calls" if message.get("tool_calls") else "stop"


def _stated_reason(body: dict[str, Any]) -> Any:
    return at(body, "incomplete_details", "reason") or body.get("status")
