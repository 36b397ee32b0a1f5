"""Reads a message of Anthropic's API, whole or streamed, which a user's function may return or their app may get."""

import json
from collections import defaultdict
from typing import Any

from cutscore.core.messages import chat_call
from cutscore.models.bodies import StreamJoiner
from cutscore.models.json_paths import at, figure_at, list_at, parsed


def anthropic_as_completion(message: dict[str, Any]) -> dict[str, Any]:
    """The chat completion that says the same."""
    blocks = list_at(message, "content")
    uses = [block for block in blocks if at(block, "type") == "tool_use"]
    calls = [chat_call(use.get("id"), use.get("name"), json.dumps(use.get("input"))) for use in uses]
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


class AnthropicStream(StreamJoiner):
    def __init__(self) -> None:
        super().__init__()
        self._message: dict[str, Any] = {}
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: Any) -> None:
        kind = at(event, "type")
        if kind == "content_block_delta":
            for name in event["delta"].keys() & {"text", "partial_json"}:
                self._pieces[event["index"], name].append(event["delta"][name])
        elif kind == "content_block_start":
            self._blocks[event["index"]] = event["content_block"]
        elif kind == "message_start":
            self._message = event["message"]
        elif kind == "message_delta":
            counts = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
            self._message |= event["delta"] | {"usage": (self._message.get("usage") or {}) | counts}
        elif kind == "error":
            self._message["error"] = event
        self.is_done = kind in ("message_stop", "error")

    def body(self) -> Any:
        if not (self._message.get("stop_reason") or self._message.get("error")):
            return None
        for (index, name), pieces in self._pieces.items():
            if name == "text":
                self._blocks[index]["text"] += "".join(pieces)
            elif any(pieces):
                self._blocks[index]["input"] = parsed("".join(pieces))
        return self._message | {"content": list(self._blocks.values())}
