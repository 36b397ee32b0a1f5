"""Reads and rewrites the parts of chat messages."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cutscore.core.images import Image
from cutscore.core.types import Message


def parts_of(message: Message) -> Sequence[Any]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or ()


def images_in(messages: Sequence[Message]) -> Iterator[Image]:
    return (part for message in messages for part in parts_of(message) if isinstance(part, Image))


def replace_images(messages: Sequence[Message], replacement: Callable[[Image], Any]) -> list[dict[str, Any]]:
    """A copy of the messages in which each image has become `replacement(image)`."""
    copies = [dict(message) for message in messages]
    for message in copies:
        if isinstance(content := message.get("content"), list | tuple):
            message["content"] = [replacement(part) if isinstance(part, Image) else part for part in content]
    return copies


def transcript_of(messages: Sequence[Message]) -> str:
    """The messages as plain text for people."""
    return "\n\n".join(
        f"[{message['role']}]\n" + "\n".join(_shown(part) for part in parts_of(message)) for message in messages
    )


def _shown(part: Any) -> str:
    return "(image)" if isinstance(part, Image) else str(part.get("text", f"({part.get('type')})"))
