"""Makes a response of whatever a user's function returns."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from cutscore.core.errors import InputError
from cutscore.core.messages import is_message, parts_of
from cutscore.core.types import Message, Response
from cutscore.models.anthropic_messages import anthropic_as_completion
from cutscore.models.completions import read_completion
from cutscore.models.guesses import check_ending
from cutscore.models.model import AttemptError, TooLargeError
from cutscore.models.responses_format import ResponsesFormat
from cutscore.models.tool_calls import MOST_DEPTH, completed_calls, fits_journal, is_call_list
from cutscore.models.usage import read_usage
from cutscore.runs.codec import decode, fields_of
from cutscore.runs.records import MOST_RESPONSE_BYTES

_CLIENT_LIBRARIES = {"openai", "anthropic", "google", "groq", "litellm", "mistralai", "cohere", "ollama"}
_OTHER_REPLIES = (
    ("candidates", "usageMetadata"),  # Gemini
    ("candidates", "usage_metadata"),
    ("output", "stopReason"),  # Bedrock
    ("model", "message", "done"),  # Ollama
    ("model", "response", "done"),
    ("message", "finish_reason"),  # Cohere, or one choice of a completion
)


def read_returned(value: Any, conversation: Sequence[Message], *, trusts_server: bool = False) -> Response:
    """The response that a function's return value stands for. Raises `AttemptError`.

    It shares nothing with the value, which the function may go on to change.
    """
    try:
        completion = _as_completion(value)
        response = _from_completion(completion, conversation) if completion else _read(value, conversation)
        if completion or response.finish_reason:
            check_ending(response, trusts_server=trusts_server)
    except AttemptError as error:  # of no kind that is retried
        raise AttemptError(str(error), usage=error.usage) from None
    except Exception as error:  # an object's properties and serialisers are the user's code too
        raise AttemptError(f"what the function returned cannot be saved as JSON: {error}") from None
    if len(response.text) > MOST_RESPONSE_BYTES:
        raise TooLargeError
    return response


def _as_completion(value: Any) -> Any:
    """The chat completion that a provider's whole reply amounts to. None for any other value."""
    if _is_completion(value):
        return _plain(value)
    if _member(value, "object") == "response":
        return ResponsesFormat().as_completion(_plain(value), {})
    if _member(value, "role") == "assistant" and _has(value, "stop_reason"):
        return anthropic_as_completion(_plain(value))
    return None


def _read(value: Any, conversation: Sequence[Message]) -> Response:
    if isinstance(value, str):
        return Response(text=value)
    if isinstance(value, Response):
        return _checked(value, conversation)
    if _is_unread_reply(value) or (isinstance(value, list) and any(map(_is_unread_reply, value))):
        raise AttemptError(
            "the function returned a provider's or LangChain's object in a form that is not read: "
            "return its text, a cutscore.Response, or the whole of OpenAI's or Anthropic's reply"
        )
    if _is_message(value):
        choice = {"message": {"role": "assistant", **_plain(value)}, "finish_reason": "stop"}
        response = _from_completion({"choices": [choice]}, conversation)
        return response if response.ending == "filtered" else replace(response, finish_reason=None)
    if isinstance(value, Mapping | list | BaseModel):
        return Response(text=json.dumps(value, ensure_ascii=False, allow_nan=False, default=_data_of), is_json=True)
    raise AttemptError(
        "the function must return text, a Response, a chat message or completion, a dict, a list or a pydantic model, "
        f"but returned {value!r}"
    )


def _is_unread_reply(value: Any) -> bool:
    """Whether it is a model's reply, or a piece of one, whose JSON would be scored in place of what the model said."""
    library = type(value).__module__.partition(".")[0]
    return (
        (library in _CLIENT_LIBRARIES and not _is_message(value))
        or any(all(_has(value, name) for name in names) for names in _OTHER_REPLIES)
        or _member(value, "object") in ("text_completion", "chat.completion.chunk")
        or (_member(value, "type") == "ai" and _has(value, "tool_calls"))
        or (_member(value, "type") == "message" and _has(value, "status"))
    )


def _is_completion(value: Any) -> bool:
    choices = _member(value, "choices")
    first = choices[0] if isinstance(choices, list | tuple) and choices else None
    message = _member(first, "message")
    return _member(value, "object") == "chat.completion" or _has(message, "content") or _has(message, "tool_calls")


def _is_message(value: Any) -> bool:
    """Whether it is an assistant's message. A record that only has a `content` or a `role` is the answer itself."""
    calls = _member(value, "tool_calls")
    if _member(value, "role") == "assistant":
        return _has(value, "content") or bool(calls)
    return isinstance(calls, list) and any(_has(_member(call, "function"), "name") for call in calls)


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _has(value: Any, name: str) -> bool:
    return name in value if isinstance(value, Mapping) else hasattr(value, name)


def _from_completion(completion: dict[str, Any], conversation: Sequence[Message]) -> Response:
    usage = read_usage(completion.get("usage"))
    outcome = read_completion(completion, conversation, "the function returned no completion", usage)
    if isinstance(outcome, AttemptError):
        raise outcome
    if any(part.get("type") == "tool_use" for message in outcome.messages for part in parts_of(message)):
        raise AttemptError("the function returned tool_use parts, which are not read: give them as tool_calls")
    return outcome


def _checked(given: Response, conversation: Sequence[Message]) -> Response:
    fields = _plain(fields_of(given) | {"judgements": {}})
    if not fields["messages"] and is_call_list(fields["tool_calls"]):
        fields["tool_calls"] = completed_calls(fields["tool_calls"], conversation)
    try:
        response = decode(Response, fields, "the function's Response")
    except InputError as error:
        raise AttemptError(str(error)) from None
    figures = [response.latency, *(fields_of(response.usage).values() if response.usage else ())]
    if not all(figure is None or 0 <= figure < 2**53 for figure in figures):
        raise AttemptError("the function's Response has a latency or usage that is negative or absurdly large")
    for message in response.messages:
        if not (is_message(message) and is_call_list(message.get("tool_calls") or [])):
            raise AttemptError(f"the function's Response holds what is not a chat message: {reprlib.repr(message)}")
    return response


def _plain(value: Any) -> Any:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_attributes_of)
    if len(text) > MOST_RESPONSE_BYTES:
        raise TooLargeError
    if not fits_journal(plain := json.loads(text)):
        raise ValueError(f"it is nested more than {MOST_DEPTH} deep")
    return plain


def _data_of(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def _attributes_of(value: Any) -> Any:
    """The fields of a client library's object, without those that its class adds, which some servers refuse."""
    if isinstance(value, BaseModel):
        return {name: member for name, member in value if member is not None or name in value.model_fields_set}
    if hasattr(value, "__dataclass_fields__"):
        return fields_of(value)
    if isinstance(value, Mapping) or callable(value) or not getattr(value, "__dict__", None):
        return _data_of(value)
    return {name: member for name, member in vars(value).items() if not name.startswith("_")}
