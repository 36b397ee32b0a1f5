"""A model behind an OpenAI-compatible endpoint: the wire format, sent by the transport."""

from collections.abc import Mapping
from typing import Any

from cutscore.core.types import Response
from cutscore.models.address import Address
from cutscore.models.model import DroppedError, FatalError, Prompt, UnreachableError
from cutscore.models.transport_proxy import TransportProxy
from cutscore.models.wire import corrected_settings, read_answer, request_body
from cutscore.runs.records import MOST_RESPONSE_BYTES


class Endpoint:
    def __init__(
        self, model: str, address: Address, sampling: Mapping[str, Any], concurrency: int, *, reads_tools: bool = True
    ) -> None:
        self._address, self._reads_tools = address, reads_tools
        self._settings: Mapping[str, Any] = {"model": model, **sampling}
        self._answered = False
        self._transport = TransportProxy(address, concurrency, MOST_RESPONSE_BYTES)

    async def respond(self, prompt: Prompt) -> Response:
        if prompt.tools and not self._reads_tools:
            raise FatalError("this model's chat template has no place for tools, so it would never see them")
        settings = self._settings
        try:
            answer = await self._transport.post(request_body(settings, prompt))
        except ConnectionRefusedError as error:
            raise UnreachableError(f"cannot connect to {self._address.url}: {error}") from None
        except ConnectionError as error:
            raise DroppedError(f"the connection was dropped: {error}") from None
        except ChildProcessError as error:
            raise FatalError(str(error)) from None
        if corrected := corrected_settings(settings, answer):
            self._settings = corrected
            return await self.respond(prompt)
        outcome = read_answer(answer, prompt.messages, answered_before=self._answered)
        if isinstance(outcome, Response):
            self._answered = True
            return outcome
        if answer.status == 401 and isinstance(outcome, FatalError):
            outcome.advice = self._address.key_source
        raise outcome

    async def close(self) -> None:
        await self._transport.close()
