"""The wire format of OpenAI's chat completions."""

import re
from collections.abc import Mapping
from typing import Any

from cutscore.models.chat_stream import ChatStream
from cutscore.models.model import Prompt

_ASKS_FOR_NEWER_NAME = re.compile(r"(?=.*max_completion_tokens)(?!.*(too large|context))", re.DOTALL)


class ChatFormat:
    resource = "chat.completions"

    def settings(self, model: str, sampling: Mapping[str, Any], *, stream: bool) -> Mapping[str, Any]:
        streaming = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
        return {"model": model, **streaming, **sampling}

    def request(self, settings: Mapping[str, Any], prompt: Prompt) -> Mapping[str, Any]:
        tools = {"tools": list(prompt.tools)} if prompt.tools else {}
        return {**settings, "messages": list(prompt.messages), **tools}

    def corrected(self, settings: Mapping[str, Any], refusal: str) -> Mapping[str, Any] | None:
        if "max_tokens" in settings and _ASKS_FOR_NEWER_NAME.match(refusal):
            return {"max_completion_tokens" if key == "max_tokens" else key: value for key, value in settings.items()}
        return None

    def joiner(self) -> ChatStream:
        return ChatStream()

    def as_completion(self, body: Any, settings: Mapping[str, Any]) -> Any:
        return body
