"""One attempt at a test's server, without a run around it."""

import asyncio
import os
from pathlib import Path

from cutscore.core.redaction import forget_secrets
from cutscore.models.address import find_address
from cutscore.models.endpoint import Endpoint
from cutscore.models.model import AttemptError, ModelOptions, Prompt
from cutscore.models.responses_format import ResponsesFormat
from cutscore.models.wire_format import WireFormat

MESSAGES = [{"role": "user", "content": "Hello"}]


def endpoint_at(server, *, sampling=None, **options):
    wire = ResponsesFormat() if getattr(server, "speaks_responses", False) else WireFormat()
    stream = getattr(server, "streams", False)
    given = options_with(base_url=server.url, sampling=sampling or {}, stream=stream, **options)
    address = find_address(given, os.environ)
    forget_secrets()  # no run will end, and do that
    return Endpoint("m", lambda: address, given, 1, wire)


def options_with(role="model", root=Path(), **fields):
    return ModelOptions(role=role, name="m", root=root, concurrency=1, timeout=60, **fields)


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
