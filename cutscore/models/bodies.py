"""Reads the body of an answer as it arrives, whole or as a stream of events, within the limit on a response's size."""

import asyncio
import time
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

from cutscore.models.json_paths import parsed
from cutscore.models.model import BrokenStreamError, DroppedError, TooLargeError
from cutscore.models.wire_format import StreamJoiner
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


async def read_stream(chunks: AsyncIterator[bytes], joiner: StreamJoiner) -> tuple[Any, float | None]:
    """The body that the events add up to, and the `perf_counter` at the first token."""
    first_token, data = None, b""
    async with aclosing(_lines(chunks)) as lines:
        while not joiner.is_done and (line := await anext(lines, None)) is not None:
            data = _add_line(line, data, joiner)
            if first_token is None and joiner.has_token:
                first_token = time.perf_counter()
            if max(joiner.size, len(data)) > MOST_RESPONSE_BYTES:
                raise TooLargeError
    # A connection serves the next request only if this answer was read to its end, which some servers never send.
    with suppress(DroppedError, TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_CLOSE):
            await anext(chunks, None)
    if data or (body := joiner.body()) is None:
        raise BrokenStreamError("the stream ended with no finish reason")
    return body, first_token


def join_lines(content: bytes, joiner: StreamJoiner) -> None:
    """Give the joiner the events of a stream that has been read already."""
    data = b""
    for line in content.removeprefix(BOM_UTF8).splitlines():
        if (line or data) and not joiner.is_done:
            data = _add_line(line, data, joiner)


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytearray, None]:
    """The lines of a stream. The client's `iter_lines` also splits at U+2028 and U+0085, which JSON may hold."""
    received, so_far = 0, bytearray()
    try:
        async for chunk in chunks:
            received += len(chunk)
            so_far += chunk
            if b"\n" in chunk or b"\r" in chunk:
                lines = so_far.removeprefix(BOM_UTF8).splitlines(keepends=True)
                so_far = bytearray() if chunk.endswith(b"\n") else lines.pop()
                for line in lines:
                    yield line
            if len(so_far) > MOST_RESPONSE_BYTES or received > _MOST_STREAM_BYTES:
                raise TooLargeError
    except DroppedError as error:
        if not so_far.rstrip().endswith(b"[DONE]"):
            raise BrokenStreamError(f"the stream broke off: {error}") from None
    yield so_far


def _add_line(line: bytes | bytearray, data: bytes, joiner: StreamJoiner) -> bytes:
    """Add a line to an event's data so far, and return what is left of that after the joiner has had a whole event.

    Some servers put no blank line between events. Other lines name an event, or keep the connection alive.
    """
    if line.startswith(b"data:"):
        data = (data + b"\n" + line[5:]).strip()
    elif data and not line.strip():
        raise BrokenStreamError(f"the stream holds an event that is not JSON: {data.decode(errors='replace')}")
    if data == b"[DONE]":
        joiner.is_done = True
    elif data and (event := parsed(data.decode(errors="replace"))) is not None:
        joiner.add(event)
    elif data != b"null":
        return data
    return b""
