"""Sends a request through the `openai` client, and hands back the bytes of the answer. It knows no wire format."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any
from urllib.parse import urlsplit

import openai

from cutscore.models.address import Address, custom_headers
from cutscore.models.connections import ConnectionPool, httpx
from cutscore.models.model import DroppedError

# Wrappers of the client look for these among its arguments. The other fields may be any that the server knows.
_ARGUMENTS = ("model", "messages", "input", "tools", "stream")


@dataclass(frozen=True, slots=True)
class HttpAnswer:
    """A server's answer, whose body may still be on its way."""

    status: int
    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]


def preload(resource: str) -> None:
    """Have the client import what it would at its first request, so that no timeout or latency includes that."""
    _create_call(_client(Address(url="http://localhost"), httpx.AsyncBaseTransport()), resource)


class Transport:
    """The connections to one endpoint. `resource` is the client's attribute for the API, as in `chat.completions`."""

    def __init__(self, address: Address, resource: str, concurrency: int) -> None:
        self._resource = resource
        self._client = _client(address, ConnectionPool(address, concurrency))
        # The client's notes on this machine are nobody's business.
        notes = [name for name in self._client.default_headers if name.startswith("X-Stainless-")]
        self._headers = dict.fromkeys([*notes, "X-Stainless-Retry-Count"], openai.omit) | headers_for(address)

    @asynccontextmanager
    async def post(self, body: Mapping[str, Any]) -> AsyncIterator[HttpAnswer]:
        """Raises `UnreachableError` or `DroppedError` if the connection fails, also while the body is read."""
        async with AsyncExitStack() as stack:
            try:
                answer = await self._send(body, stack)
            except openai.APIConnectionError as error:  # older clients wrap whatever the connections raise
                raise error.__cause__ or DroppedError(str(error)) from None
            yield answer

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, body: Mapping[str, Any], stack: AsyncExitStack) -> HttpAnswer:
        create = _create_call(self._client, self._resource)
        arguments = {name: value for name, value in body.items() if name in _ARGUMENTS}
        others = {name: value for name, value in body.items() if name not in _ARGUMENTS}
        try:
            sent = await stack.enter_async_context(create(**arguments, extra_body=others, extra_headers=self._headers))
        except openai.APIStatusError as error:
            return HttpAnswer(error.status_code, error.response.headers, error.response.aiter_bytes())
        except UnicodeEncodeError:  # a model can write half of a surrogate pair, which then goes back to it or a judge
            mended = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
            if mended == body:
                raise
            return await self._send(mended, stack)
        chunks = sent.http_response.aiter_bytes()
        stack.push_async_callback(chunks.aclose)
        return HttpAnswer(sent.status_code, sent.headers, chunks)


def headers_for(address: Address) -> dict[str, Any]:
    """The address's headers, and `omit` for each that the client would take from the environment by itself."""
    own = {"Authorization": f"Bearer {address.key}"} if address.key else {}
    own |= address.headers
    ids = ("OpenAI-Organization", "OpenAI-Project")
    for_openai = f".{urlsplit(address.url).hostname}".endswith(".api.openai.com")
    omitted = ["Authorization", *custom_headers(), *(name for name in ids if not for_openai or name.title() in own)]
    # Ours come last, since newer clients let a later name override the same one in another case.
    return {name: openai.omit for name in omitted if name not in own} | own


def _client(address: Address, connections: Any) -> openai.AsyncOpenAI:
    return openai.AsyncOpenAI(
        api_key=address.key or "none",
        base_url=address.url,
        default_query=address.query,
        max_retries=0,
        timeout=None,
        http_client=openai.DefaultAsyncHttpxClient(transport=connections, trust_env=False, follow_redirects=False),
    )


def _create_call(client: openai.AsyncOpenAI, resource: str) -> Any:
    """The call that leaves the body unread: the plain one reads a body of any size, and builds typed objects."""
    return attrgetter(resource)(client).with_streaming_response.create
