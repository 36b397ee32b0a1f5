"""A case is a chain of calls: the model's turns, the user's steps between them, and the judge's verdicts.

Each call is journalled on arrival and looked up before it is made, so a resumed chain passes over what it had.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from typing import Any

from cutscore.core.finish_reasons import BROKEN_CALL_SENT_BACK, MALFORMED_CALL, TURN_LIMIT, is_cut_off
from cutscore.core.messages import assistant_message
from cutscore.core.types import Judgement, Message, Response, Usage
from cutscore.fetching.caller import Caller
from cutscore.fetching.judge import EMPTY_RESPONSE, is_empty, question_on
from cutscore.fetching.requests import Request, with_images
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.models.model import AttemptError, Prompt
from cutscore.runs.codec import digest
from cutscore.runs.journal import JUDGE_CALL, STEP_CALL, TURN_CALL, Journal
from cutscore.runs.judgements import EarlierJudgements, keep_reused
from cutscore.runs.records import CaseKey, Reply
from cutscore.runs.saved import SavedResponses


@dataclass(frozen=True, kw_only=True)
class Sources:
    """Where chains get their replies. The journal and saved responses are tried before the model is asked."""

    journal: Journal
    model: Caller | None = None
    saved: SavedResponses | None = None
    judge: Caller | None = None
    judge_digest: str | None = None
    """Identifies the judge, so that another's judgements are not reused."""
    earlier_judgements: EarlierJudgements = field(default_factory=EarlierJudgements)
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
    """Runs one case's calls in order.

    `release_slot` frees the case's concurrency slot while it waits for a tool or the judge.
    """

    def __init__(
        self,
        request: Request,
        sources: Sources,
        stop_token: StopToken,
        release_slot: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._request, self._key, self._sources, self._journal = request, request.key, sources, sources.journal
        self._stop_token, self._release_slot = stop_token, release_slot

    async def run(self) -> dict[str, Any]:
        """Puts the case's reply in the journal. Returns the fields that judging adds to it: verdicts, or an error."""
        await self._respond()
        if not (self._request.criteria and self._journal.answered(self._key)):
            return {}
        with self._release_slot():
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
                self._journal.add(await self._run_episode(sources.model, messages))
            else:
                await sources.model.call(key, "", self._prompt(messages), self._stop_token)

    def _prompt(self, messages: Sequence[Message]) -> Prompt:
        inputs = self._sources.inputs.get(self._key.benchmark, {}).get(self._key.id)
        return Prompt(messages, self._request.tools, inputs)

    async def _run_episode(self, model: Caller, opening: Sequence[Message]) -> Reply:
        turns: list[Response] = []
        following: list[Message] = []
        more: Sequence[Message] = ()
        retries, wants_more = 0, False
        while True:
            name, prompt = f"{TURN_CALL} {len(turns)}", self._prompt([*opening, *following, *more])
            turn = self._journal.call(self._key, name) or await model.call(
                self._key, name, prompt, self._stop_token, continues_episode=bool(turns)
            )
            retries += turn.retries
            if not turn.response:
                return Reply(**self._key._asdict(), error=turn.error, retries=retries)
            if turn.response.finish_reason == BROKEN_CALL_SENT_BACK:
                break
            turns.append(turn.response)
            following += [*more, *_messages_of(turn.response)]
            if turn.response.finish_reason == MALFORMED_CALL:  # the server kept the call, so no tool can answer it
                break
            try:
                more = await self._step(f"{STEP_CALL} {len(turns)}", following)
            except StoppedError:
                raise
            except AttemptError as error:
                return Reply(**self._key._asdict(), error=str(error), retries=retries)
            if not more or len(turns) >= self._sources.max_turns:
                wants_more = bool(more)
                break
        response = join_turns(turns, following, wants_more=wants_more)
        return Reply(**self._key._asdict(), response=response, retries=retries)

    async def _step(self, name: str, following: Sequence[Message]) -> Sequence[Message]:
        if (earlier := self._journal.call(self._key, name)) and earlier.response:
            return earlier.response.messages
        self._stop_token.raise_if_stopped()
        with self._release_slot():
            messages = await self._sources.next_messages(self._key, following)
        self._journal.add(Reply(**self._key._asdict(), call=name, response=Response(text="", messages=messages)))
        return messages

    async def _judge_all(self, criteria: Mapping[str, str]) -> dict[str, Any]:
        response = self._journal.reply(self._key).response
        assert response
        if is_empty(response):  # a judge would find that it avoids whatever a criterion forbids
            return {"judgements": dict.fromkeys(criteria, EMPTY_RESPONSE)}
        # Two names for one question share its call. All calls end before any failure is raised.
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
        sources, key, question = self._sources, self._key, question_on(self._request, response, criterion)
        asked = digest([sources.judge_digest, question.prompt.messages])
        if earlier := sources.earlier_judgements.find(key, asked, question.judgement_in):
            keep_reused(self._journal, key, asked, earlier)
            return asked, earlier
        if not sources.judge:
            return "no saved judgement answers this request, and there is no --eval-judge"
        name = f"{JUDGE_CALL} {asked}"
        reply = await sources.judge.call(key, name, question.prompt, self._stop_token, question.correction_for)
        judgement = reply.response and question.judgement_in(reply.response)
        return (asked, judgement) if judgement else str(reply.error)


def _messages_of(turn: Response) -> list[Message]:
    """What a turn adds to the conversation. Providers demand their own message back as they sent it."""
    if turn.messages and turn.messages[-1].get("role") == "assistant":
        return list(turn.messages)
    return [*turn.messages, assistant_message(turn)]


def join_turns(turns: Sequence[Response], messages: Sequence[Message], *, wants_more: bool) -> Response:
    """The episode as one response. A field that is not named here is the last turn's."""
    reasons = [turn.finish_reason for turn in turns]
    latencies = [turn.latency for turn in turns if turn.latency is not None]
    return replace(
        turns[-1],
        ttft=turns[0].ttft,
        finish_reason=TURN_LIMIT if wants_more else next(filter(is_cut_off, reasons), reasons[-1]),
        usage=_total([turn.usage for turn in turns]),
        latency=sum(latencies) if len(latencies) == len(turns) else None,
        tool_calls=[call for turn in turns for call in turn.tool_calls],
        messages=messages,
    )


def _total(usages: Sequence[Usage | None]) -> Usage | None:
    """A sum with a part missing would pass for the whole."""
    if not all(usages):
        return None
    columns = {each.name: [getattr(usage, each.name) for usage in usages] for each in fields(Usage)}
    return Usage(**{name: sum(values) for name, values in columns.items() if None not in values})
