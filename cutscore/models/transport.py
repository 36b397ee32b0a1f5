"""Sends a request through the `openai` client, and reads the answer. It knows no wire format."""

import json
from collections.abc import Mapping
from contextlib import aclosing
from functools import cache
from operator import attrgetter
from types import FunctionType, MethodType
from typing import Any
from urllib.parse import urlsplit

import openai

from cutscore.models.address import Address, custom_headers
from cutscore.models.bodies import StreamJoiner, read_whole
from cutscore.models.connections import ConnectionPool
from cutscore.models.model import DroppedError

# Wrappers of the client look for these among its arguments. The other fields may be any that the server knows.
_ARGUMENTS = ("model", "messages", "input", "tools", "stream")


class Transport:
    """The connections to one endpoint. `resource` is the client's attribute for the API, as in `chat.completions`."""

    def __init__(self, address: Address, resource: str, concurrency: int) -> None:
        self.address = address
        self._client = client = openai.AsyncOpenAI(
            api_key=address.key or "none",
            base_url=address.url,
            default_query=address.query,
            max_retries=0,
            timeout=None,
            http_client=ConnectionPool(address, concurrency),
        )
        if prepare_url := getattr(client, "_prepare_url", None):  # it would parse the same URL for every request
            vars(client)["_prepare_url"] = cache(prepare_url)
        api = attrgetter(resource)(client)
        # The plain `create` reads a body of any size, and builds typed objects.
        self._create = api.with_streaming_response.create
        self._is_wrapped = not all(map(_is_clients_own, (api.create, client.post, client.request)))
        # The client's notes on this machine are nobody's business.
        notes = [name for name in client.default_headers if name.startswith("X-Stainless-")]
        self._headers = dict.fromkeys([*notes, "X-Stainless-Retry-Count"], openai.omit) | headers_for(address)

    async def post(self, body: Mapping[str, Any], joiner: StreamJoiner | None) -> tuple[int, Mapping[str, str], Any]:
        """The answer's status, headers and body. `joiner` reads a stream. Raises `AttemptError`."""
        try:
            async with self._create(**self._arguments(body), extra_headers=self._headers) as sent:
                return await _read(sent.http_response, joiner)
        except openai.APIConnectionError as error:  # older clients wrap whatever the connections raise
            raise error.__cause__ or DroppedError(str(error)) from None
        except openai.APIStatusError as error:
            return await _read(error.response, None)
        except UnicodeEncodeError:  # a model can write half of a surrogate pair, which then goes back to it or a judge
            mended = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
            if mended == body:
                raise
            return await self.post(mended, joiner)

    async def close(self) -> None:
        await self._client.close()

    def _arguments(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """The body as the client's arguments. It is slow to walk through those, but sends `extra_body` as it is."""
        arguments = {name: body[name] for name in _ARGUMENTS if name in body}
        if not self._is_wrapped:
            return arguments | dict.fromkeys(arguments.keys() - {"stream"}, openai.NOT_GIVEN) | {"extra_body": body}
        return arguments | {"extra_body": {name: value for name, value in body.items() if name not in arguments}}


async def _read(answer: Any, joiner: StreamJoiner | None) -> tuple[int, Mapping[str, str], Any]:
    async with aclosing(answer.aiter_bytes()) as chunks:
        if joiner and "application/json" not in answer.headers.get("content-type", ""):
            return answer.status_code, {}, await joiner.read(chunks)  # its headers came before its cost was known
        return answer.status_code, answer.headers, await read_whole(chunks)


def _is_clients_own(method: Any) -> bool:
    """Whether nothing has wrapped or replaced this method. A wrapper copies its name, but not its globals."""
    function = method.__func__ if type(method) is MethodType else None
    return type(function) is FunctionType and function.__globals__["__name__"].startswith("openai.")


def headers_for(address: Address) -> dict[str, Any]:
    """The address's headers, and `omit` for each that the client would take from the environment by itself."""
    own = {"Authorization": f"Bearer {address.key}"} if address.key else {}
    own |= address.headers
    ids = ("OpenAI-Organization", "OpenAI-Project")
    for_openai = f".{urlsplit(address.url).hostname}".endswith(".api.openai.com")
    omitted = ["Authorization", *custom_headers(), *(name for name in ids if not for_openai or name.title() in own)]
    # Ours come last, since newer clients let a later name override the same one in another case.
    return {name: openai.omit for name in omitted if name not in own} | own
