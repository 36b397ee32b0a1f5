"""Carries bytes to an endpoint and back. Only this module knows the HTTP libraries."""

import inspect
import socket
import ssl
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import openai

from cutscore.models.address import Address, Answer

# Whichever openai is built on: httpx, or httpx2 in its newer releases.
httpx: Any = import_module(type(openai.DEFAULT_CONNECTION_LIMITS).__module__.partition(".")[0])

_CONNECT_SECONDS = 10
_IDLE_CONNECTION_SECONDS = 5
_MOST_ERROR_BYTES = 2**16
_KEPT_HEADERS = ("retry-after", "retry-after-ms")
# A router forgets a connection that is silent for minutes, as one is while a model thinks. macOS has the second name.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}


class Transport:
    def __init__(self, address: Address, concurrency: int, most_bytes: int) -> None:
        self._url, self._most_bytes = f"{address.url}/chat/completions", most_bytes
        self._client = openai.AsyncOpenAI(
            api_key=address.key or "none",
            base_url=address.url,
            default_query=address.query,
            max_retries=0,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=_http_client(address, concurrency),
        )
        # The client's notes on this machine are nobody's business, and each header is merged anew for each request.
        notes = [name for name in self._client.default_headers if name.startswith("X-Stainless-")]
        headers = dict.fromkeys([*notes, "X-Stainless-Retry-Count"], openai.omit) | _headers(address)
        self._options: openai.RequestOptions = {"headers": headers}
        self._bytes_argument = "content" if "content" in inspect.signature(self._client.post).parameters else "body"

    async def post(self, body: bytes) -> Answer:
        """Raises `ConnectionRefusedError` if no connection was made, and `ConnectionResetError` if it was lost."""
        started = time.perf_counter()
        content: dict[str, Any] = {self._bytes_argument: body}
        try:
            # The typed `chat.completions.create` costs milliseconds a call, and reads a body of any size.
            # The URL is whole, or the client joins and parses it again each time.
            response: Any = await self._client.post(
                self._url, cast_to=httpx.Response, options=self._options, stream=True, **content
            )
            status = response.extensions["status"]
            received, whole = await _read(response, self._most_bytes if status < 300 else _MOST_ERROR_BYTES)
        except (openai.APIConnectionError, httpx.HTTPError, aiohttp.ClientError) as error:
            raise _connection_error(error) from None
        headers = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
        return Answer(status=status, headers=headers, body=received, whole=whole, seconds=time.perf_counter() - started)

    async def close(self) -> None:
        await self._client.close()


def _headers(address: Address) -> dict[str, Any]:
    """The client adds the account's ids from the environment, which are for OpenAI alone."""
    for_openai = f".{urlsplit(address.url).hostname}".endswith(".api.openai.com")
    ids = ("OpenAI-Organization", "OpenAI-Project")
    omitted = [name for name in ids if not for_openai or name.title() in address.headers]
    omitted += [] if address.key else ["Authorization"]
    return {"Content-Type": "application/json", **dict.fromkeys(omitted, openai.omit), **address.headers}


def _http_client(address: Address, concurrency: int) -> Any:
    # The default transport's pool collapses at a few hundred connections.
    client: Any = openai.DefaultAioHttpClient(
        follow_redirects=False,
        trust_env=not address.is_local,  # no proxy stands between us and this machine
        # Loading certificates is slow, and plain HTTP needs none.
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if address.is_local else True,
        event_hooks={"response": [_set_status_aside]},
    )
    # The client takes no socket options, but its transports, the direct one and each proxy's, take a session.
    for transport in filter(None, (client._transport, *client._mounts.values())):
        transport.client = partial(_session, transport.ssl_context, concurrency)
    return client


async def _set_status_aside(response: Any) -> None:
    """The client would read the body of an error whole, whatever its size."""
    response.extensions["status"], response.status_code = response.status_code, 200


def _session(ssl_context: Any, concurrency: int) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(
        limit=concurrency, ssl=ssl_context, keepalive_timeout=_IDLE_CONNECTION_SECONDS, socket_factory=_socket
    )
    return aiohttp.ClientSession(connector=connector)


def _socket(address_info: Any) -> socket.socket:
    made = socket.socket(*address_info[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEP_ALIVE.items():
        with suppress(AttributeError, OSError):  # each system has some of them
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made


async def _read(response: Any, most_bytes: int) -> tuple[bytes, bool]:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > most_bytes:
                return bytes(body[:most_bytes]), False
    finally:
        await response.aclose()
    return bytes(body), True


def _connection_error(error: BaseException) -> ConnectionError:
    while not isinstance(error, aiohttp.ClientError) and error.__cause__:
        error = error.__cause__
    never_made = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
    return (ConnectionRefusedError if never_made else ConnectionResetError)(str(error) or type(error).__name__)
