"""What an endpoint needs to know of an API, and the format of OpenAI's chat completions. A format does no I/O.

Every answer is turned into a chat completion, so that `completions.py` alone decides what a response is.
"""

import re
from collections.abc import Mapping
from typing import Any

from cutscore.models.bodies import StreamJoiner
from cutscore.models.chat_stream import ChatStream
from cutscore.models.model import Prompt

_ASKS_FOR_NEWER_NAME = re.compile(r"(?=.*max_completion_tokens)(?!.*(too large|context))", re.DOTALL)


class WireFormat:
    """How to ask for a chat completion. The format of another API is a subclass."""

    resource = "chat.completions"
    """The `openai` client's attribute for this API."""
    joiner: type[StreamJoiner] = ChatStream

    def settings(self, model: str, sampling: Mapping[str, Any], *, stream: bool) -> Mapping[str, Any]:
        """The fields that every request has. Raises `InputError` for sampling options that the API cannot take."""
        streaming = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
        return {"model": model, **streaming, **sampling}

    def request(self, settings: Mapping[str, Any], prompt: Prompt) -> Mapping[str, Any]:
        tools = {"tools": list(prompt.tools)} if prompt.tools else {}
        return {**settings, "messages": list(prompt.messages), **tools}

    def corrected(self, settings: Mapping[str, Any], refusal: str) -> Mapping[str, Any] | None:
        """The settings to send from now on, if this body of a 400 only asks for another form of the same request."""
        if "max_tokens" in settings and _ASKS_FOR_NEWER_NAME.match(refusal):
            return {"max_completion_tokens" if key == "max_tokens" else key: value for key, value in settings.items()}
        return None

    def as_completion(self, body: Any, settings: Mapping[str, Any]) -> Any:
        """The chat completion that says the same as this answer to a request with these settings."""
        return body
