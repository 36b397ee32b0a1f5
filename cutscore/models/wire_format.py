"""What an endpoint needs to know of an API. A format does no I/O.

Every answer is turned into a chat completion, so that `completions.py` alone decides what a response is.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol

from cutscore.models.model import Prompt


class StreamJoiner(ABC):
    """Puts the events of one stream together into the body that the server would have sent without streaming."""

    size = 0
    """How many characters it has been given to keep."""
    has_token = False
    """Whether any text, reasoning or tool call has come."""
    is_done = False
    """Whether the stream has said that nothing follows."""

    @abstractmethod
    def add(self, event: Any) -> None: ...

    @abstractmethod
    def body(self) -> Any:
        """The whole body, or None if the stream stopped short of its end."""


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
