"""What an endpoint needs to know of an API. A format does no I/O.

Every answer is turned into a chat completion, so that `completions.py` alone decides what a response is.
"""

from collections.abc import Mapping
from typing import Any, Protocol

from cutscore.models.model import Prompt


class StreamJoiner(Protocol):
    """Puts the events of one stream together into the body that the server would have sent without streaming."""

    size: int
    """How many characters it has been given to keep."""
    has_token: bool
    """Whether any text, reasoning or tool call has come."""

    def add(self, event: Any) -> None: ...

    def body(self) -> Any:
        """None if the stream ended before it said that it was done, or what went wrong."""


class WireFormat(Protocol):
    resource: str
    """The `openai` client's attribute for this API."""

    def settings(self, model: str, sampling: Mapping[str, Any], *, stream: bool) -> Mapping[str, Any]:
        """The fields that every request has. Raises `InputError` for sampling options that the API cannot take."""

    def request(self, settings: Mapping[str, Any], prompt: Prompt) -> Mapping[str, Any]: ...

    def corrected(self, settings: Mapping[str, Any], refusal: str) -> Mapping[str, Any] | None:
        """The settings to send from now on, if this body of a 400 only asks for another form of the same request."""

    def joiner(self) -> StreamJoiner: ...

    def as_completion(self, body: Any, settings: Mapping[str, Any]) -> Any:
        """The chat completion that says the same as this answer to a request with these settings."""
