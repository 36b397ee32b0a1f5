"""Reads the bytes that an app exchanged with a model into the calls that a run keeps."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from cutscore.core.types import Message, Response
from cutscore.models.anthropic_messages import AnthropicStream, anthropic_as_completion
from cutscore.models.app_requests import chat_message, extend_conversation, text_in
from cutscore.models.bodies import StreamJoiner
from cutscore.models.chat_stream import ChatStream
from cutscore.models.completions import read_completion
from cutscore.models.json_paths import at, list_at
from cutscore.models.responses_format import ResponsesFormat, ResponsesStream
from cutscore.models.tool_calls import fits_journal
from cutscore.models.usage import read_usage
from cutscore.runs.app_calls import UNBILLED, AppCall, CallRequest

CHAT, RESPONSES, MESSAGES = APIS = ("/chat/completions", "/responses", "/messages")
"""How the path of each ends."""
_JOINERS: dict[str, type[StreamJoiner]] = {CHAT: ChatStream, RESPONSES: ResponsesStream, MESSAGES: AnthropicStream}
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout")


@dataclass(slots=True)
class Exchange:
    """A request's body, and as much of the answer as the app has been given."""

    api: str
    sent: bytes
    status: int = 0
    chunks: list[bytes] = field(default_factory=list)
    is_whole: bool = False
    raised: str | None = None
    """The name of the exception that the app got in place of an answer."""
    started: float = field(default_factory=time.perf_counter)
    seconds: float = 0.0

    def add(self, chunk: bytes, *, is_last: bool = False) -> None:
        self.chunks.append(chunk)
        self.is_whole, self.seconds = is_last, time.perf_counter() - self.started


def read_exchanges(exchanges: Sequence[Exchange], *, keeps_text: bool) -> list[AppCall]:
    """The calls among one case's exchanges. It never raises: what cannot be read has an error and no usage."""
    calls: list[AppCall] = []
    requests = _Requests()
    for exchange in exchanges:
        try:
            body = json.loads(exchange.sent)
        except (ValueError, RecursionError):
            body = None
        if exchange.api != CHAT and not _asks_model(body):
            continue
        call = AppCall(model=str(at(body, "model") or ""), seconds=exchange.seconds, error="the answer cannot be read")
        with suppress(Exception):  # JSON of any shape
            call = _answered(call, exchange)
        if keeps_text:
            with suppress(Exception):
                call = replace(call, request=requests.add(len(calls), body, call.reply))
        calls.append(call if keeps_text else replace(call, reply=None))
    return calls


def _asks_model(body: Any) -> bool:
    """Whether a request is to a model or a stored prompt. Other services have `/messages` and `/responses` too."""
    has_question = any(at(body, name) is not None for name in ("messages", "input", "prompt"))
    return has_question and bool(at(body, "model") or at(body, "prompt", "id"))


def _answered(call: AppCall, exchange: Exchange) -> AppCall:
    if exchange.raised:
        return replace(call, error=exchange.raised, usage=UNBILLED if exchange.raised in _NEVER_SENT else None)
    if exchange.status >= 300:
        return replace(call, error=f"HTTP {exchange.status}", usage=UNBILLED)
    content, joiner = b"".join(exchange.chunks), _JOINERS[exchange.api]()
    if content.lstrip().startswith(b"{"):  # some streams have no content type, and some servers ignore `stream`
        body = json.loads(content) if exchange.is_whole else None
    else:
        joiner.feed(content + b"\n")
        body = joiner.body() if joiner.is_done or exchange.is_whole else None
    if body is None:
        return replace(call, error="the answer was abandoned or cut short")
    if exchange.api == RESPONSES:
        body = ResponsesFormat().as_completion(body, {})
    elif exchange.api == MESSAGES and not body.get("error"):
        body = anthropic_as_completion(body)
    usage = read_usage(body.get("usage"))
    response = read_completion(body, (), "", usage)
    if not isinstance(response, Response):
        return replace(call, error="the answer holds an error, or no message", usage=usage)
    reply = chat_message("assistant", response.text, list_at(list(response.messages), 0, "tool_calls"))
    model = call.model or response.served_model or ""
    return replace(call, model=model, reply=reply, finish_reason=response.finish_reason, usage=usage, error=None)


class _Requests:
    """Takes from each request of a case what the earlier ones hold."""

    def __init__(self) -> None:
        self._system: str | None = None
        self._tools: list[Any] | None = None
        self._items: list[Any] = []
        self._read: list[Message] = []
        self._conversations: dict[str, tuple[int, list[Message]]] = {}
        """By its first text, the latest call with that opening, and its messages with the reply."""

    def add(self, place: int, body: dict[str, Any], reply: Message | None) -> CallRequest:
        items = body.get("messages") or body.get("input") or []
        messages = self._messages([{"role": "user", "content": items}] if isinstance(items, str) else items)
        leading = list(takewhile(lambda message: message["role"] in ("system", "developer"), messages))
        texts = [text_in(body.get("system") or body.get("instructions")), *(each["content"] for each in leading)]
        system, tools = "\n\n".join(filter(None, texts)), list(map(_tool, list_at(body, "tools")))
        settings = {name: value for name, value in body.items() if isinstance(value, int | float)}
        if not fits_journal([settings, None if tools == self._tools else tools]):
            settings, tools = {}, []
        messages = messages[len(leading) :]
        opening = messages[0]["content"] if messages else ""
        follows, earlier = self._conversations.get(opening, (None, []))
        repeats = len(earlier)
        if messages[:repeats] != earlier:
            repeats = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(messages, earlier, strict=False))))
        request = CallRequest(
            system=None if system == self._system else system,
            tools=None if tools == self._tools else tools,
            follows=follows,
            repeats=repeats,
            messages=messages[repeats:],
            settings=settings,
        )
        self._system, self._tools = system, tools
        self._conversations[opening] = place, [*messages, reply] if reply else messages
        return request

    def _messages(self, items: list[Any]) -> list[Message]:
        """A request's items as messages. Where it goes on from the last, as most do, only the new ones are read."""
        known = len(self._items) if items[: len(self._items)] == self._items else 0
        messages = list(self._read) if known else []
        extend_conversation(messages, items[known:])
        self._items, self._read = items, messages
        return messages


def _tool(definition: dict[str, Any]) -> dict[str, Any]:
    """A tool's definition, without the credentials that a remote tool has."""
    return {name: value for name, value in definition.items() if name not in ("headers", "authorization", "server_url")}
