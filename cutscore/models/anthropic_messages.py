"""Reads a message of Anthropic's API, which a user's function may return."""

import json
from typing import Any

from cutscore.models.json_paths import at, figure_at, list_at


def anthropic_as_completion(message: dict[str, Any]) -> dict[str, Any]:
    """The chat completion that says the same."""
    blocks = list_at(message, "content")
    calls = [
        {
            "id": block.get("id"),
            "type": "function",
            "function": {"name": block.get("name"), "arguments": json.dumps(block.get("input"))},
        }
        for block in blocks
        if at(block, "type") == "tool_use"
    ]
    said = [block for block in blocks if at(block, "type") != "tool_use"] if blocks else message.get("content")
    chat_message = {"role": "assistant", "content": said, **({"tool_calls": calls} if calls else {})}
    fresh, written, cached, output = (
        figure_at(message, "usage", f"{kind}_tokens") or 0
        for kind in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    return {
        "choices": [{"message": chat_message, "finish_reason": message["stop_reason"]}],
        "model": message.get("model"),
        "usage": {
            "prompt_tokens": fresh + written + cached,
            "completion_tokens": output,
            "prompt_tokens_details": {"cached_tokens": cached},
        },
    }
