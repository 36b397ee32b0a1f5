"""The process that makes the HTTP requests. It ends when standard input closes, as it does however its parent ends.

Threads serve its pipes, which an event loop on Windows cannot wait on.
"""

import asyncio
import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from cutscore.models.address import Address
from cutscore.models.open_files import make_room
from cutscore.models.transport_frames import ANSWERED, BROKE, CANCEL, OPEN, POST, REFUSED, RESET, Inbox, Note, Outbox
from cutscore.models.transport_process import READY

_CHUNK_BYTES = 2**16


class _Requests:
    def __init__(self, open_transport: Callable[[Address, int, int], Any], outbox: Outbox) -> None:
        self._open_transport, self._outbox = open_transport, outbox
        self._transports: dict[int, Any] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._connections = 0

    def obey(self, kind: int, number: int, *rest: Any) -> None:
        if kind == OPEN:
            self._open(number, *rest)
        elif kind == POST:
            self._tasks[number] = asyncio.create_task(self._post(number, *rest))
        elif kind == CANCEL and (task := self._tasks.pop(number, None)):
            task.cancel()

    def _open(self, number: int, address: Any, concurrency: int, most_bytes: int, environment: Any) -> None:
        self._connections += concurrency
        make_room(self._connections)
        os.environ.clear()
        os.environ.update({name: value for name, value in environment.items() if "=" not in name})  # Windows has =C:
        try:
            self._transports[number] = self._open_transport(Address(**address), concurrency, most_bytes)
        except Exception as error:  # such as a proxy variable that is no URL
            self._transports[number] = error

    async def _post(self, number: int, transport_number: int, body: bytes) -> None:
        send, transport = self._outbox.send, self._transports[transport_number]
        try:
            if isinstance(transport, Exception):
                raise transport
            answer = await transport.post(body)
            send(ANSWERED, number, answer.status, answer.headers, answer.body, answer.whole, answer.seconds)
        except ConnectionError as error:
            send(REFUSED if isinstance(error, ConnectionRefusedError) else RESET, number, str(error))
        except Exception as error:
            send(BROKE, number, f"the request raised {error!r}")
        finally:
            self._tasks.pop(number, None)


def main() -> None:
    gc.disable()  # imports make many objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints must stay out of the frames.
    reading, writing, nowhere = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    loop, notes, arrived, frames = asyncio.new_event_loop(), deque[Note](), asyncio.Event(), SimpleQueue[bytes]()
    _keep_running(_read, reading, notes, lambda: loop.call_soon_threadsafe(arrived.set))
    _keep_running(_write, writing, frames)
    # As it is imported, aiohttp loads the certificates for a default that we never use. `OPEN` restores the variable.
    os.environ["SSL_CERT_FILE"] = os.devnull
    from cutscore.models.transport import Transport

    gc.freeze()
    gc.enable()
    os.write(2, READY)
    os.dup2(nowhere, 2)
    loop.run_until_complete(_serve(_Requests(Transport, Outbox(frames.put)), notes, arrived))


async def _serve(requests: _Requests, notes: deque[Note], arrived: asyncio.Event) -> None:
    while await arrived.wait():
        arrived.clear()
        while notes:
            requests.obey(*notes.popleft())
            # Started together, no request would leave until the last was built, and they would stay in step all run.
            await asyncio.sleep(0)


def _keep_running(job: Callable[..., None], *args: Any) -> None:
    """The process ends with the job, so that its parent never waits on half of it."""

    def run() -> None:
        try:
            job(*args)
        finally:
            os._exit(0)

    threading.Thread(target=run, daemon=True).start()


def _read(descriptor: int, notes: deque[Note], wake: Callable[[], object]) -> None:
    inbox = Inbox()
    with os.fdopen(descriptor, "rb", buffering=0) as pipe:
        while chunk := pipe.read(_CHUNK_BYTES):
            notes.extend(inbox.notes_completed_by(chunk))
            if notes:
                wake()


def _write(descriptor: int, frames: SimpleQueue[bytes]) -> None:
    with os.fdopen(descriptor, "wb") as pipe:
        while True:
            pipe.write(frames.get())
            if frames.empty():
                pipe.flush()
