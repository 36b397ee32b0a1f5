"""A model behind an HTTP endpoint: joins a wire format to the transport."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

from cutscore.core.types import Response
from cutscore.models.address import Address
from cutscore.models.completions import read_answer
from cutscore.models.guesses import check_ending, check_prompt_size
from cutscore.models.model import (
    AttemptError,
    DroppedError,
    FatalError,
    ModelOptions,
    Prompt,
    RateLimitError,
    TemporaryError,
    TimedOutError,
    UnreachableError,
)
from cutscore.models.refusals import STREAMING_ADVICE
from cutscore.models.transport import Transport
from cutscore.models.wire_format import WireFormat

_STARTS_AT_ONCE = 4
"""The client takes milliseconds to build a request. In a burst of hundreds the event loop would read no answer
meanwhile, and that wait would pass for the server's latency."""
_GATEWAY_PATIENCE_SECONDS = 60
"""Gateways close a connection that has been silent for 60 to 100 s, while the provider goes on, and bills."""


class Endpoint:
    """Makes attempts at a server.

    `find_address` is called at each attempt, since session fixtures may start servers and set keys.
    `reads_tools` is false where the server is known to leave tools out of the prompt.
    """

    retries_timeouts = True

    def __init__(
        self,
        model: str,
        find_address: Callable[[], Address],
        options: ModelOptions,
        concurrency: int,
        wire: WireFormat,
        *,
        reads_tools: bool = True,
    ) -> None:
        self._find_address, self._options, self._concurrency = find_address, options, concurrency
        self._wire, self._reads_tools = wire, reads_tools
        self._settings = wire.settings(model, options.sampling, stream=options.stream)
        self._transports: list[Transport] = []
        """The last is for the present address. The others may still have requests in flight."""
        self.url = ""
        self._answered = False
        self._starting = asyncio.Semaphore(_STARTS_AT_ONCE)
        import_module(f"openai.resources.{wire.resource}")  # or the first request's time would include it

    async def respond(self, prompt: Prompt) -> Response:
        if prompt.tools and not self._reads_tools:
            raise FatalError("this model's chat template has no place for tools, so it would never see them")
        address = self._find_address()
        if not self._transports or address != self._transports[-1].address:
            self._transports.append(Transport(address, self._wire.resource, self._concurrency))
            self.url = f"{address.url}/{self._wire.resource.replace('.', '/')}"
        async with self._starting:
            await asyncio.sleep(0)
        started = time.perf_counter()
        try:
            return await self._ask(self._transports[-1], prompt)
        except DroppedError as error:
            seconds = time.perf_counter() - started
            if seconds < _GATEWAY_PATIENCE_SECONDS or isinstance(error, UnreachableError):
                raise
            raise TimedOutError(f"after {seconds:.0f} s {error}", advice=STREAMING_ADVICE) from None
        except TemporaryError as error:
            if prompt.tools and not isinstance(error, RateLimitError):
                error.may_hide_call = error.status == 500 or (self._options.stream and error.status == 200)
            raise

    async def close(self) -> None:
        for transport in self._transports:
            await transport.close()

    async def _ask(self, transport: Transport, prompt: Prompt) -> Response:
        wire, settings, started = self._wire, self._settings, time.perf_counter()
        sent = _with_verdict(settings, prompt.verdict_schema) if prompt.verdict_schema else settings
        joiner = wire.joiner() if self._options.stream else None
        status, headers, body = await transport.post(wire.request(sent, prompt), joiner)
        ended = time.perf_counter()
        body = wire.as_completion(body, settings) if status < 300 else body
        outcome = read_answer(status, headers, body, prompt, answered_before=self._answered)
        if isinstance(outcome, AttemptError):
            if status == 400 and (corrected := wire.corrected(settings, str(body))):
                self._settings = corrected
                return await self._ask(transport, prompt)
            if status == 401 and isinstance(outcome, FatalError):
                outcome.advice = transport.address.key_source
            raise outcome
        self._answered = True
        check_ending(outcome, trusts_server=self._options.trusts_server)
        if not self._options.trusts_server:
            check_prompt_size(prompt, outcome.usage)
        ttft = (joiner.first_token_at or ended) - started if joiner else None
        return replace(outcome, latency=ended - started, ttft=ttft)


def _with_verdict(settings: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, in which any JSON schema's property `verdict` has become this one. Servers differ on its place."""
    copy = {key: _with_verdict(each, schema) if isinstance(each, Mapping) else each for key, each in settings.items()}
    if isinstance(properties := copy.get("properties"), dict) and "verdict" in properties:
        properties["verdict"] = schema
    return copy
