"""The calls that an ordinary test's app made to a model. Like `records.py`, this is the run folder's format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cutscore.core.types import Message, Usage

UNBILLED = Usage()
"""The usage of a call that the server refused, or never got."""


@dataclass(frozen=True, kw_only=True, slots=True)
class CallRequest:
    """What a call asked, without what an earlier call of its case holds. So a conversation is stored once."""

    system: str | None = None
    """None where it is that of the request before, and likewise `tools`."""
    tools: Sequence[Any] | None = None
    follows: int | None = None
    """The place of the call whose conversation it takes up."""
    repeats: int = 0
    """How many messages of that conversation, whose last is the reply, come before `messages`."""
    messages: Sequence[Message] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The fields that are numbers or switches. Any other could hold a key."""


@dataclass(frozen=True, kw_only=True, slots=True)
class AppCall:
    """One request and its answer. Under `--eval-hide-calls` it has neither `request` nor `reply`."""

    model: str = ""
    """As the app named it."""
    request: CallRequest | None = None
    reply: Message | None = None
    finish_reason: str | None = None
    usage: Usage | None = None
    seconds: float = 0.0
    error: str | None = None
    """Why there is no reply. Never the server's words, which may quote the request."""


def with_prompts(calls: Sequence[AppCall]) -> Iterator[AppCall]:
    """The calls, each request with its system prompt and tools filled in."""
    last = CallRequest(system="", tools=())
    for call in calls:
        if own := call.request:
            system = last.system if own.system is None else own.system
            last = replace(own, system=system, tools=last.tools if own.tools is None else own.tools)
        yield replace(call, request=last) if own else call


def tools_called(calls: Sequence[AppCall]) -> list[str]:
    replies = (call.reply for call in calls if call.reply)
    return [each["function"]["name"] for reply in replies for each in reply.get("tool_calls", ())]
