"""What crosses the pipes to the transport's process: tuples of plain values, each a kind, a number and the rest."""

import asyncio
import marshal
from collections.abc import Callable, Iterator
from typing import Any

OPEN, POST, CANCEL = range(3)
ANSWERED, REFUSED, RESET, BROKE = range(4)
_LENGTH_BYTES = 8

Note = tuple[Any, ...]


class Outbox:
    """Sends all the notes of one turn of the event loop as one frame."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._notes: list[Note] = []

    def send(self, *note: Any) -> None:
        if not self._notes:
            asyncio.get_running_loop().call_soon(self._flush)
        self._notes.append(note)

    def _flush(self) -> None:
        frame, self._notes = marshal.dumps(self._notes), []
        self._write(len(frame).to_bytes(_LENGTH_BYTES) + frame)


class Inbox:
    def __init__(self) -> None:
        self._unread = bytearray()

    def notes_completed_by(self, chunk: bytes) -> Iterator[Note]:
        unread = self._unread
        unread += chunk
        while len(unread) >= (end := _LENGTH_BYTES + int.from_bytes(unread[:_LENGTH_BYTES])):
            notes = marshal.loads(unread[_LENGTH_BYTES:end])
            del unread[:end]
            yield from notes
