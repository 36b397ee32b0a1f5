"""Reads the body of an answer as it arrives, whole or as a stream of events, within the limit on a response's size."""

import asyncio
import time
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from cutscore.models.json_paths import parsed
from cutscore.models.model import BrokenStreamError, DroppedError, TooLargeError
from cutscore.runs.records import MOST_RESPONSE_BYTES

# Each token of a stream comes wrapped in some 250 bytes, so the limit on a response would be too tight for those.
_MOST_STREAM_BYTES = 16 * MOST_RESPONSE_BYTES
_SECONDS_TO_CLOSE = 0.05


async def read_whole(chunks: AsyncIterator[bytes]) -> Any:
    """The body's JSON, or else its text."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MOST_RESPONSE_BYTES:
            raise TooLargeError
    text = body.decode(errors="replace")
    return parsed(text) or text


class StreamJoiner(ABC):
    """Puts the events of one stream together into the body that the server would have sent without streaming."""

    size = 0
    """How many characters it has been given to keep."""
    has_token = False
    """Whether any text, reasoning or tool call has come."""
    first_token_at: float | None = None
    """The `perf_counter` at which `read` first saw that."""
    is_done = False
    """Whether the stream has said that nothing follows."""

    def __init__(self) -> None:
        self._line, self._data = bytearray(), b""
        """The line and the event that have only partly come."""

    @abstractmethod
    def add(self, event: Any) -> None: ...

    @abstractmethod
    def body(self) -> Any:
        """The whole body, or None if the stream stopped short of its end."""

    async def read(self, chunks: AsyncIterator[bytes]) -> Any:
        """The body that a stream adds up to. Raises `BrokenStreamError` and `TooLargeError`."""
        received = 0
        try:
            while not self.is_done and (chunk := await anext(chunks, None)) is not None:
                self.feed(chunk)
                received += len(chunk)
                if self.has_token and self.first_token_at is None:
                    self.first_token_at = time.perf_counter()
                kept = max(self.size, len(self._line), len(self._data))
                if kept > MOST_RESPONSE_BYTES or received > _MOST_STREAM_BYTES:
                    raise TooLargeError
        except DroppedError as error:
            if not self._line.rstrip().endswith(b"[DONE]"):
                raise BrokenStreamError(f"the stream broke off: {error}") from None
        self.feed(b"\n")  # the last line may lack its end
        if self.size > MOST_RESPONSE_BYTES:
            raise TooLargeError
        # A connection serves the next request only if this answer was read to its end, which some servers never send.
        with suppress(DroppedError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_CLOSE):
                await anext(chunks, None)
        if self._data or (body := self.body()) is None:
            raise BrokenStreamError("the stream ended with no finish reason")
        return body

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes. The client's `iter_lines` would also split at U+2028 and U+0085, which JSON may hold."""
        self._line += chunk
        if b"\n" in chunk or b"\r" in chunk:
            lines = self._line.removeprefix(BOM_UTF8).splitlines(keepends=True)
            self._line = bytearray() if chunk.endswith(b"\n") else lines.pop()
            for line in lines:
                if not self.is_done:
                    self._add_line(line)

    def _add_line(self, line: bytearray) -> None:
        """Add a line to the event's data so far, and add the event once that is whole.

        Some servers put no blank line between events. Other lines name an event, or keep the connection alive.
        """
        data, self._data = self._data, b""
        if line.startswith(b"data:"):
            data = (data + b"\n" + line[5:]).strip()
        elif data and not line.strip():
            raise BrokenStreamError(f"the stream holds an event that is not JSON: {data.decode(errors='replace')}")
        if data == b"[DONE]":
            self.is_done = True
        elif data and (event := parsed(data.decode(errors="replace"))) is not None:
            self.add(event)
        elif data != b"null":
            self._data = data
