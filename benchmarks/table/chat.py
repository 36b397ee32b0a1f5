"""Reads chat messages and tool definitions."""

from typing import Any

from cutscore.benchmarks.table.values import CellError, as_json, as_text, decoded, tidy

_SHAPE = 'a list such as [{"role": "user", "content": "..."}]'
_TOOLS = 'a list such as [{"type": "function", "function": {"name": "...", "parameters": {...}}}]'
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def read_messages(cell: Any) -> list[dict[str, Any]]:
    messages = as_json(decoded(cell, _SHAPE))
    if not isinstance(messages, list) or not messages:
        raise CellError(f"holds no messages; write {_SHAPE}")
    return [_message(message, number) for number, message in enumerate(messages, start=1)]


def read_tools(cell: Any) -> list[dict[str, Any]]:
    if not isinstance(cell, list | dict) and not as_text(cell):
        return []
    tools = as_json(decoded(cell, _TOOLS))
    return list(map(_tool, tools if isinstance(tools, list) else [tools]))


def _tool(tool: Any) -> dict[str, Any]:
    """One tool's definition in OpenAI's form. A function that is given bare gets the wrapper."""
    function = tool.get("function", tool) if isinstance(tool, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        raise CellError(f"holds a tool with no name; write {_TOOLS}")
    if function is not tool:
        return {"type": "function", **tool}
    if strays := sorted(function.keys() - {"type", "name", "description", "parameters", "strict"}):
        raise CellError(f"holds a tool with the key {strays[0][:40]!r}; write {_TOOLS}")
    return {"type": "function", "function": {key: value for key, value in function.items() if key != "type"}}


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
