"""A case is a chain of calls: the model's turns, the user's steps between them, and the judge's verdicts.

Each call is journalled on arrival and looked up before it is made, so a resumed chain passes over what it had.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from cutscore.core.types import Judgement, Message, Response
from cutscore.fetching.caller import Caller
from cutscore.fetching.episodes import joined, said_in
from cutscore.fetching.judge import question_on
from cutscore.fetching.requests import Request, with_images
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.models.model import AttemptError, Prompt
from cutscore.runs.codec import digest
from cutscore.runs.journal import JUDGE_CALL, STEP_CALL, TURN_CALL, Journal
from cutscore.runs.records import CaseKey, Reply
from cutscore.runs.saved import SavedResponses


@dataclass(frozen=True, kw_only=True)
class Sources:
    """All that calls can go to. Saved responses come before the model."""

    journal: Journal
    model: Caller | None = None
    saved: SavedResponses | None = None
    judge: Caller | None = None
    judge_digest: str | None = None
    earlier_judgement: Callable[[CaseKey, str], Judgement | None] = lambda key, request: None
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By benchmark and id, for a model that takes them."""
    max_turns: int
    read_image: Callable[[int], bytes]
    next_messages: Callable[[CaseKey, Sequence[Message]], Awaitable[Sequence[Message]]]
    """Given what has followed the example's messages. Raises `AttemptError`."""

    async def close(self) -> None:
        for caller in filter(None, (self.model, self.judge)):
            await caller.close()


class Chain:
    def __init__(
        self,
        request: Request,
        sources: Sources,
        stop_token: StopToken,
        aside: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """Within `aside` the case wants nothing of the model, so that another may start."""
        self._request, self._key, self._sources, self._journal = request, request.key, sources, sources.journal
        self._stop_token, self._aside = stop_token, aside

    async def run(self) -> dict[str, Any]:
        """Leaves the case's reply in the journal, and gives what the judge adds to its line."""
        await self._respond()
        if not (self._request.criteria and self._journal.answered(self._key)):
            return {}
        with self._aside():
            return await self._judge_all(self._request.criteria)

    async def _respond(self) -> None:
        sources, key = self._sources, self._key
        saved = sources.saved.reply(key) if sources.saved else None
        if saved and (saved.error is None or not sources.model):
            if not self._journal.holds(saved):
                self._journal.add(saved)
        elif sources.model and not self._journal.answered(key):
            try:
                messages = await with_images(self._request, sources.read_image)
            except Exception as error:  # a damaged zip raises several kinds
                self._journal.add(Reply(**key._asdict(), error=f"cannot read the image: {error}"))
                return
            if self._request.episode:
                self._journal.add(await self._play(sources.model, messages))
            else:
                await sources.model.call(key, "", self._prompt(messages), self._stop_token)

    def _prompt(self, messages: Sequence[Message]) -> Prompt:
        inputs = self._sources.inputs.get(self._key.benchmark, {}).get(self._key.id)
        return Prompt(messages, self._request.tools, inputs)

    async def _play(self, model: Caller, opening: Sequence[Message]) -> Reply:
        turns: list[Response] = []
        following: list[Message] = []
        retries = 0
        while True:
            name, prompt = f"{TURN_CALL} {len(turns)}", self._prompt([*opening, *following])
            turn = self._journal.call(self._key, name) or await model.call(self._key, name, prompt, self._stop_token)
            retries += turn.retries
            if not turn.response:
                return Reply(**self._key._asdict(), error=turn.error, retries=retries)
            turns.append(turn.response)
            following += said_in(turn.response)
            try:
                more = await self._step(f"{STEP_CALL} {len(turns)}", following)
            except StoppedError:
                raise
            except AttemptError as error:
                return Reply(**self._key._asdict(), error=str(error), retries=retries)
            if not more or len(turns) >= self._sources.max_turns:
                response = joined(turns, following, wants_more=bool(more))
                return Reply(**self._key._asdict(), response=response, retries=retries)
            following += more

    async def _step(self, name: str, following: Sequence[Message]) -> Sequence[Message]:
        if (earlier := self._journal.call(self._key, name)) and earlier.response:
            return earlier.response.messages
        self._stop_token.raise_if_stopped()
        with self._aside():
            messages = await self._sources.next_messages(self._key, following)
        self._journal.add(Reply(**self._key._asdict(), call=name, response=Response(text="", messages=messages)))
        return messages

    async def _judge_all(self, criteria: Mapping[str, str]) -> dict[str, Any]:
        response = self._journal.reply(self._key).response
        assert response
        # Two names for one question share its call. All land before any failure is raised.
        questions = list(dict.fromkeys(criteria.values()))
        outcomes = await asyncio.gather(*(self._judge(response, each) for each in questions), return_exceptions=True)
        added: dict[str, Any] = {"judgements": {}, "judge_requests": {}}
        for name, question in criteria.items():
            if isinstance(outcome := outcomes[questions.index(question)], BaseException):
                raise outcome
            if isinstance(outcome, str):
                added.setdefault("error", f"the judge failed on {name}: {outcome}")
            else:
                added["judge_requests"][name], added["judgements"][name] = outcome
        return added

    async def _judge(self, response: Response, criterion: str) -> tuple[str, Judgement] | str:
        """The digest of the request and its judgement, or why there is none."""
        sources, question = self._sources, question_on(self._request, response, criterion)
        asked = digest([sources.judge_digest, question.prompt.messages])
        if saved := sources.earlier_judgement(self._key, asked):
            return asked, saved
        if not (reply := self._journal.call(self._key, name := f"{JUDGE_CALL} {asked}")):
            if not sources.judge:
                return "no saved judgement answers this request, and there is no --eval-judge"
            reply = await sources.judge.call(self._key, name, question.prompt, self._stop_token, question.fault_in)
        judgement = reply.response and question.judgement_in(reply.response)
        return (asked, judgement) if judgement else reply.error or "its reply gives no verdict"
