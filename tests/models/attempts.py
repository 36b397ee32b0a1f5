"""One attempt at a test's server, without a run around it."""

import asyncio
from pathlib import Path

from cutscore.models.address import find_address
from cutscore.models.chat_format import ChatFormat
from cutscore.models.endpoint import Endpoint
from cutscore.models.model import AttemptError, ModelOptions, Prompt
from cutscore.models.responses_format import ResponsesFormat

MESSAGES = [{"role": "user", "content": "Hello"}]


def endpoint_at(server, *, headers=(), key_variable=None, sampling=None, **options):
    wire = ResponsesFormat() if getattr(server, "speaks_responses", False) else ChatFormat()
    address = find_address(server.url, key_variable, headers)
    given = options_with(sampling=sampling or {}, stream=getattr(server, "streams", False), **options)
    return Endpoint("m", lambda: address, given, 1, wire=wire)


def options_with(**fields):
    return ModelOptions(role="model", name="m", root=Path(), concurrency=1, timeout=60, **fields)


def ask(server, reply, prompt=None, **options):
    """The response, or the failure, where the server answers with `reply`."""

    async def attempt():
        endpoint = endpoint_at(server, **options)
        try:
            return await endpoint.respond(prompt or Prompt(MESSAGES))
        except AttemptError as error:
            return error
        finally:
            await endpoint.close()

    server.reply = reply if callable(reply) else lambda body: reply
    return asyncio.run(attempt())
