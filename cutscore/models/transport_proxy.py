"""Stands in for a `Transport` that lives in a child process, where it does not share the cases' interpreter lock."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any, ClassVar

from cutscore.models import transport_process
from cutscore.models.address import Address, Answer
from cutscore.models.transport_frames import ANSWERED, BROKE, CANCEL, OPEN, POST, REFUSED, RESET, Inbox, Note, Outbox

_FAILURES = {REFUSED: ConnectionRefusedError, RESET: ConnectionResetError, BROKE: ChildProcessError}


class TransportProxy:
    """Waits for the child here, so that its start counts against no time-out.

    It reads the environment, and chooses its route, at the first request: a session fixture may have changed either.
    """

    def __init__(self, address: Address, concurrency: int, most_bytes: int) -> None:
        self._settings = address, concurrency, most_bytes
        self._link = _Link.share() if transport_process.is_wanted() else None
        if not self._link:
            import_module("cutscore.models.transport")
        self._direct: Any = None
        self._post: Callable[[bytes], Awaitable[Answer]] | None = None

    async def post(self, body: bytes) -> Answer:
        """As `Transport.post`. Raises `ChildProcessError` if no request can be made."""
        self._post = self._post or self._open()
        return await self._post(body)

    async def close(self) -> None:
        link, self._link = self._link, None
        if link:
            await link.release()
        if self._direct:
            await self._direct.close()

    def _open(self) -> Callable[[bytes], Awaitable[Answer]]:
        if self._link and transport_process.is_wanted():
            return partial(self._link.post, self._link.open(*self._settings))
        from cutscore.models.transport import Transport

        self._direct = direct = Transport(*self._settings)
        return direct.post


class _Link(asyncio.Protocol):
    """One child, for all the transports that are made before the first request, on the loop that makes it."""

    _unused: ClassVar["_Link | None"] = None

    @classmethod
    def share(cls) -> "_Link":
        link = cls._unused = cls._unused or cls()
        link._users += 1
        return link

    def __init__(self) -> None:
        self._users, self._numbers = 0, count()
        self._waiting: dict[int, asyncio.Future[Note]] = {}
        self._inbox, self._outbox = Inbox(), Outbox(self._write)
        self._connecting: asyncio.Task[None] | None = None
        self._reader: asyncio.ReadTransport | None = None
        self._writer: asyncio.WriteTransport | None = None
        self._early_frames: list[bytes] = []
        self._failure: str | None = None
        self._child: transport_process.Child | None = None
        try:
            self._child = transport_process.take()
        except OSError as error:
            self._fail(f"did not start: {error}")

    def open(self, address: Address, concurrency: int, most_bytes: int) -> int:
        self._stop_sharing()
        if self._child and not self._connecting:
            self._connecting = asyncio.create_task(self._connect(self._child))
        number = next(self._numbers)
        self._outbox.send(OPEN, number, asdict(address), concurrency, most_bytes, dict(os.environ))
        return number

    async def post(self, transport_number: int, body: bytes) -> Answer:
        if self._failure:
            raise ChildProcessError(self._failure)
        number = next(self._numbers)
        outcome = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._outbox.send(POST, number, transport_number, body)
        try:
            kind, _, *rest = await outcome
        finally:
            if self._waiting.pop(number, None) is not None:
                self._outbox.send(CANCEL, number)
        if kind != ANSWERED:
            raise _FAILURES[kind](*rest)
        status, headers, received, whole, seconds = rest
        return Answer(status=status, headers=headers, body=received, whole=whole, seconds=seconds)

    async def release(self) -> None:
        self._users -= 1
        if self._users:
            return
        self._stop_sharing()
        if self._connecting:
            await self._connecting
        self._fail("was closed")
        await asyncio.sleep(0)  # the pipes close in the loop's next turn
        if self._child:
            self._child.end()

    def data_received(self, data: bytes) -> None:
        for note in self._inbox.notes_completed_by(data):
            self._settle(note)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._child and not self._failure:
            self._child.process.kill()
            self._fail(f"ended with status {self._child.process.wait()}")

    async def _connect(self, child: transport_process.Child) -> None:
        loop = asyncio.get_running_loop()
        try:
            self._writer, _ = await loop.connect_write_pipe(asyncio.Protocol, child.process.stdin)
            self._write(b"".join(self._early_frames))
            self._early_frames.clear()
            self._reader, _ = await loop.connect_read_pipe(lambda: self, child.process.stdout)
        except Exception as error:  # the requests would otherwise wait for their time-outs
            self._fail(f"cannot be reached: {error!r}")

    def _write(self, frame: bytes) -> None:
        if not self._writer:
            self._early_frames.append(frame)
        elif not self._writer.is_closing():
            self._writer.write(frame)

    def _settle(self, note: Note) -> None:
        if (outcome := self._waiting.pop(note[1], None)) is not None and not outcome.done():
            outcome.set_result(note)

    def _fail(self, how: str) -> None:
        self._failure = self._failure or f"the process that makes the requests {how}"
        for number in list(self._waiting):
            self._settle((BROKE, number, self._failure))
        if self._writer and not self._writer.is_closing():
            self._writer.abort()
        if self._reader:
            self._reader.close()

    def _stop_sharing(self) -> None:
        if _Link._unused is self:
            _Link._unused = None
