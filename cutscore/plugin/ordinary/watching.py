"""Copies what passes between an app and a model through httpx, and gives each call to the body that made it."""

import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial, wraps
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import pytest

from cutscore.models.app_exchanges import APIS, Exchange, read_exchanges
from cutscore.models.user_code import CALLER
from cutscore.plugin.ordinary.recording import Recorder
from cutscore.runs.app_calls import AppCall


class CallWatcher:
    """Gives a call to the body that `CALLER` names, or else to the only one running, or else to the run alone."""

    def __init__(self, config: pytest.Config, *, keeps_text: bool) -> None:
        self._config, self._keeps_text = config, keeps_text
        self._running: dict[Recorder, list[Exchange]] = {}
        self._unowned: list[Exchange] = []
        self._disowned: list[AppCall] = []
        self._streams: WeakKeyDictionary[Any, Exchange] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def install(self) -> None:
        """Wrap the clients for the whole run. So a fixture's own patch comes on top of ours, and can be undone."""
        patch = pytest.MonkeyPatch()
        self._config.add_cleanup(patch.undo)
        libraries = set()  # one may be an alias of the other
        for name in ("httpx", "httpx2"):
            with suppress(ImportError):  # now, since a body may be the first to import its client
                libraries.add(import_module(name))
        wrappers: list[tuple[type, str, Callable[..., Any]]] = [(ThreadPoolExecutor, "submit", _submit)]
        for library in libraries:
            wrappers += [
                (library.Client, "send", self._send),
                (library.AsyncClient, "send", self._send_async),
                (library.Response, "iter_bytes", partial(self._iterate, _copied)),
                (library.Response, "aiter_bytes", partial(self._iterate, _CopiedAsync)),
            ]
        for owner, name, wrap in wrappers:
            original = getattr(owner, name)
            patch.setattr(owner, name, wraps(original)(wrap(original)))

    @contextmanager
    def watching(self, recorder: Recorder) -> Iterator[None]:
        """Around a body. Its calls are read at the end, so that the app never waits for that."""
        with self._lock:
            self._running[recorder] = []
        try:
            yield
        finally:
            with self._lock:
                exchanges = self._running.pop(recorder)
            if exchanges:
                recorder.calls = read_exchanges(exchanges, keeps_text=self._keeps_text)

    def disown(self, recorder: Recorder) -> None:
        """Count for the run alone the calls of a body that skipped."""
        with self._lock:
            self._disowned += recorder.calls

    def take_unowned(self) -> list[AppCall]:
        """The calls that belong to no case, once no body is left that could be waiting for one."""
        with self._lock:
            if self._running or not (self._unowned or self._disowned):
                return []
            calls = [*self._disowned, *read_exchanges(self._unowned, keeps_text=False)]
            self._unowned, self._disowned = [], []
        return calls

    def _begin(self, request: Any) -> Exchange | None:
        caller = CALLER.get()
        if not (self._running and isinstance(caller, Recorder | None) and request.method == "POST"):
            return None
        if not (api := next(filter(request.url.path.rstrip("/").endswith, APIS), None)):
            return None
        exchange = Exchange(api, getattr(request, "_content", b""))  # absent where the app streams its request
        with self._lock:
            suspects = [caller] if caller else list(self._running)
            if len(suspects) == 1 and suspects[0] in self._running:
                self._running[suspects[0]].append(exchange)
            else:
                self._unowned.append(exchange)
                for recorder in suspects:
                    recorder.may_lack_calls = True
        return exchange

    def _note_answer(self, exchange: Exchange, response: Any) -> None:
        exchange.status = response.status_code
        if hasattr(response, "_content"):
            exchange.add(response.content, is_last=True)
        else:
            self._streams[response] = exchange

    def _send(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def send(client: Any, request: Any, **options: Any) -> Any:
            if not (exchange := self._begin(request)):
                return original(client, request, **options)
            with _noting_failure(exchange):
                response = original(client, request, **options)
            self._note_answer(exchange, response)
            return response

        return send

    def _send_async(self, original: Callable[..., Any]) -> Callable[..., Any]:
        async def send(client: Any, request: Any, **options: Any) -> Any:
            if not (exchange := self._begin(request)):
                return await original(client, request, **options)
            with _noting_failure(exchange):
                response = await original(client, request, **options)
            self._note_answer(exchange, response)
            return response

        return send

    def _iterate(self, copy: Callable[[Any, Exchange], Any], original: Callable[..., Any]) -> Callable[..., Any]:
        def iterate(response: Any, *args: Any, **options: Any) -> Any:
            chunks, exchange = original(response, *args, **options), self._streams.pop(response, None)
            return copy(chunks, exchange) if exchange else chunks

        return iterate


@contextmanager
def _noting_failure(exchange: Exchange) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        exchange.raised = type(error).__name__
        raise
    finally:
        exchange.add(b"")


def _copied(chunks: Iterator[bytes], exchange: Exchange) -> Iterator[bytes]:
    for chunk in chunks:
        exchange.add(chunk)
        yield chunk
    exchange.add(b"", is_last=True)


class _CopiedAsync(AsyncGenerator[bytes, None]):
    """A class, since a second generator would race with the first when asyncio closes those that were abandoned."""

    def __init__(self, chunks: AsyncGenerator[bytes, None], exchange: Exchange) -> None:
        self._chunks, self._exchange = chunks, exchange

    async def asend(self, value: None) -> bytes:
        try:
            chunk = await self._chunks.asend(value)
        except StopAsyncIteration:
            self._exchange.add(b"", is_last=True)
            raise
        self._exchange.add(chunk)
        return chunk

    async def athrow(self, *error: Any) -> bytes:
        return await self._chunks.athrow(*error)

    async def aclose(self) -> None:
        await self._chunks.aclose()


def _submit(original: Callable[..., Any]) -> Callable[..., Any]:
    """A pool's threads serve any body, so each job takes its caller along."""

    def submit(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        if (caller := CALLER.get()) is None:
            return original(pool, job, *args, **options)

        def as_caller() -> Any:
            token = CALLER.set(caller)
            try:
                return job(*args, **options)
            finally:
                CALLER.reset(token)

        return original(pool, as_caller)

    return submit
