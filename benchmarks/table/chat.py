"""Reads a cell of chat messages."""

from typing import Any

from cutscore.benchmarks.table.values import CellError, as_json, decoded, tidy

_SHAPE = 'a list such as [{"role": "user", "content": "..."}]'
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def read_messages(cell: Any) -> list[dict[str, Any]]:
    messages = as_json(decoded(cell, _SHAPE))
    if not isinstance(messages, list) or not messages:
        raise CellError(f"holds no messages; write {_SHAPE}")
    return [_message(message, number) for number, message in enumerate(messages, start=1)]


def final_reply(messages: list[dict[str, Any]]) -> str | None:
    """The text of the last message, if it is the assistant's."""
    if messages[-1]["role"] != "assistant":
        return None
    content = messages[-1].get("content") or ""
    return content if isinstance(content, str) else "".join(str(part.get("text", "")) for part in content)


def _message(message: Any, number: int) -> dict[str, Any]:
    if not isinstance(message, dict) or message.get("role") not in _ROLES:
        raise CellError(f"has no role, of {', '.join(_ROLES)}, in message {number}; write {_SHAPE}")
    # Parquet gives each message every key, and `weight` is only for fine-tuning. Servers refuse both.
    sent = _without_nulls(message | {"weight": None})
    content = sent.get("content")
    if isinstance(content, str):
        return sent | {"content": tidy(content)}
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        return sent | {"content": list(map(_without_nulls, content))}
    if content is None and (message.get("tool_calls") or message.get("function_call")):
        return sent
    raise CellError(f"has neither text nor a list of parts as the content of message {number}; write {_SHAPE}")


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}
