"""Reads the body of an answer as it arrives, whole or as a stream of events, within the limit on a response's size."""

import json
import time
from collections.abc import AsyncIterator
from typing import Any

from cutscore.models.model import BrokenStreamError, DroppedError, TooLargeError
from cutscore.models.wire_format import StreamJoiner
from cutscore.runs.records import MOST_RESPONSE_BYTES

# Each token of a stream comes wrapped in some 250 bytes, so the limit on a response would be too tight for those.
_MOST_STREAM_BYTES = 16 * MOST_RESPONSE_BYTES


async def read_whole(chunks: AsyncIterator[bytes]) -> Any:
    """The body's JSON, or else its text."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MOST_RESPONSE_BYTES:
            raise TooLargeError
    text = body.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


async def read_stream(chunks: AsyncIterator[bytes], joiner: StreamJoiner) -> tuple[Any, float | None]:
    """The body that the events add up to, and the `perf_counter` at the first token.

    It splits the lines itself: the client's `iter_lines` also splits at U+2028 and U+0085, which JSON may hold.
    """
    first_token, received, line_so_far = None, 0, bytearray()
    try:
        async for chunk in chunks:
            received += len(chunk)
            line_so_far += chunk
            if b"\n" in chunk:
                *lines, line_so_far = line_so_far.split(b"\n")
                for line in lines:
                    _add_line(line, joiner)
            if first_token is None and joiner.has_token:
                first_token = time.perf_counter()
            if max(joiner.size, len(line_so_far)) > MOST_RESPONSE_BYTES or received > _MOST_STREAM_BYTES:
                raise TooLargeError
    except DroppedError as error:
        raise BrokenStreamError(f"the stream broke off: {error}") from None
    _add_line(line_so_far, joiner)
    if (body := joiner.body()) is None:
        raise BrokenStreamError("the stream ended with no finish reason")
    return body, first_token


def _add_line(line: bytearray, joiner: StreamJoiner) -> None:
    """Lines other than data name an event, which its data does too, or keep the connection alive."""
    if line.startswith(b"data:") and (data := line[5:].strip().decode(errors="replace")) not in ("", "[DONE]"):
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            raise BrokenStreamError(f"the stream holds an event that is not JSON: {data}") from None
        joiner.add(event)
