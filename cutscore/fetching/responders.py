"""The two origins of a reply: a model, or responses saved earlier."""

from collections.abc import Callable
from typing import Any, Protocol

from cutscore.core.types import Response
from cutscore.fetching.requests import Request, with_images
from cutscore.fetching.retrying import FirstAnswers, Retrier
from cutscore.models.model import Model, Prompt
from cutscore.runs.records import Reply
from cutscore.runs.saved import SavedResponses


class Responder(Protocol):
    async def reply(self, request: Request) -> Reply:
        """The response, or the error that is this case's. Raises `FatalError`."""

    async def close(self) -> None: ...


class ModelResponder:
    def __init__(
        self, model: Model, retrier: Retrier, first_answers: FirstAnswers, read_image: Callable[[int], bytes]
    ) -> None:
        self._model, self._retrier, self._first_answers, self._read_image = model, retrier, first_answers, read_image

    async def reply(self, request: Request) -> Reply:
        try:
            messages = await with_images(request, self._read_image)
        except Exception as error:  # a damaged zip raises several kinds
            return _failed(request, f"cannot read the image: {error}")
        await self._first_answers.admit()
        outcome = None
        try:
            outcome, effort = await self._retrier.ask(Prompt(messages))
        finally:
            self._first_answers.note((request.key.benchmark, request.key.id), outcome)
        common: dict[str, Any] = request.key._asdict() | {
            "retries": effort.retries,
            "timeouts": effort.timeouts,
            "wasted": tuple(effort.wasted),
        }
        if not isinstance(outcome, Response):
            return Reply(**common, error=str(outcome))
        return Reply(**common, response=outcome)

    async def close(self) -> None:
        await self._model.close()


class SavedResponder:
    def __init__(self, saved: SavedResponses) -> None:
        self._saved = saved

    async def reply(self, request: Request) -> Reply:
        if request.key not in self._saved.keys:
            return _failed(request, "there is no saved response for this case")
        return self._saved.reply(request.key)

    async def close(self) -> None:
        """There is nothing to release."""


def _failed(request: Request, error: str) -> Reply:
    return Reply(**request.key._asdict(), error=error)
