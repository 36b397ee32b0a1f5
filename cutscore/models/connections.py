"""The HTTP client under the `openai` client: httpx's interface on aiohttp's connections.

The default pool collapses at a few hundred connections. The client's own aiohttp transport takes no socket options, and
lets it read an error's body of any size.
"""

import json
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import openai

from cutscore.models.address import Address
from cutscore.models.model import DroppedError, UnreachableError

# Whichever openai is built on: httpx, or httpx2 in its newer releases.
httpx: Any = import_module(type(openai.DEFAULT_CONNECTION_LIMITS).__module__.partition(".")[0])

_CONNECT_SECONDS = 10
_IDLE_CONNECTION_SECONDS = 5
_MOST_ERROR_BYTES = 2**16
# A router forgets a connection that is silent for minutes, as one is while a model thinks. macOS has the second name.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}


class ConnectionPool(httpx.AsyncClient):  # type: ignore[misc]
    """Keeps up to `size` connections to one server. Make it on the event loop that will use it.

    httpx's own `build_request` and `send` merge defaults that we do not have, at a quarter of a request's CPU time.
    """

    def __init__(self, address: Address, size: int) -> None:
        super().__init__(transport=httpx.AsyncBaseTransport(), trust_env=False)
        self._url = address.url
        connector = aiohttp.TCPConnector(
            limit=size,
            ssl=True if address.is_local else httpx.create_ssl_context(),  # loading certificates is slow
            keepalive_timeout=_IDLE_CONNECTION_SECONDS,
            socket_factory=_socket,
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy_for(address),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            # A balancer may need its cookies, also at an IP address.
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
        )

    def build_request(self, method: str, url: Any, *, headers: Any, params: Any, **body: Any) -> Any:
        # With a `stream`, httpx adds no headers: aiohttp does that.
        if (content := body.get("content")) is None:  # older clients leave the encoding to httpx
            content = json.dumps(body["json"], ensure_ascii=False, allow_nan=False).encode()
        request = httpx.Request(method, _parsed(str(url), params), headers=headers, stream=httpx.ByteStream(content))
        request.read()
        return request

    async def send(self, request: Any, **_: Any) -> Any:
        try:
            return await self._request(request)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise UnreachableError(f"cannot connect to {self._url}: {error}") from None
        except aiohttp.ClientError as error:
            raise _dropped(error) from None

    async def aclose(self) -> None:
        await self._session.close()

    async def _request(self, request: Any) -> Any:
        url, sent = str(request.url), request.headers.multi_items()
        answer = await self._session.post(url, headers=sent, data=request.content, allow_redirects=False)
        # aiohttp does the unpacking, so that the limits count a body's real size.
        headers = [(name, value) for name, value in answer.raw_headers if name.lower() != b"content-encoding"]
        if answer.status < 300:
            return httpx.Response(answer.status, headers=headers, stream=_BodyStream(answer), request=request)
        async with answer:
            body = b""
            while len(body) < _MOST_ERROR_BYTES and (more := await answer.content.read(_MOST_ERROR_BYTES - len(body))):
                body += more
        return httpx.Response(answer.status, headers=headers, content=body, request=request)


class _BodyStream(httpx.AsyncByteStream):  # type: ignore[misc]
    def __init__(self, answer: aiohttp.ClientResponse) -> None:
        self._answer = answer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while chunk := await self._answer.content.readany():
                yield chunk
        except aiohttp.ClientError as error:
            raise _dropped(error) from None

    async def aclose(self) -> None:
        self._answer.release()


@lru_cache
def _parsed(url: str, query: str | None) -> Any:
    return httpx.URL(url, params=query) if query else httpx.URL(url)


def proxy_for(address: Address) -> str | None:
    """The proxy that the environment names for this server."""
    parts, proxies = urlsplit(address.url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or address.is_local or proxy_bypass(parts.netloc):
        return None
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):  # urllib does not read a range, such as 10.0.0.0/8
            if ip_address(parts.hostname or "") in ip_network(entry.strip(), strict=False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _dropped(error: aiohttp.ClientError) -> DroppedError:
    return DroppedError(f"the connection was dropped: {str(error) or type(error).__name__}")


def _socket(address_info: Any) -> socket.socket:
    made = socket.socket(*address_info[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEP_ALIVE.items():
        with suppress(AttributeError, OSError):  # each system has some of them
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made
