"""A case is a chain of calls: the model's turns, the user's steps between them, and the judge's verdicts.

Each call is journalled on arrival and looked up before it is made, so a resumed chain passes over what it had.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from cutscore.core.criteria import Criterion, Versus, criterion_of
from cutscore.core.finish_reasons import BROKEN_CALL_SENT_BACK, MALFORMED_CALL, TURN_LIMIT, is_cut_off
from cutscore.core.key_shapes import masked
from cutscore.core.messages import assistant_message
from cutscore.core.types import Judgement, Message, Response
from cutscore.fetching.caller import Caller
from cutscore.fetching.judge import Question, question_on
from cutscore.fetching.requests import Request, with_images
from cutscore.fetching.stop_token import StopToken
from cutscore.fetching.versus import Rival, both_orders, foregone
from cutscore.models.guarded import leak_in
from cutscore.models.model import AttemptError, Prompt
from cutscore.runs.codec import digest
from cutscore.runs.journal import JUDGE_CALL, STEP_CALL, TURN_CALL, Journal, is_masked
from cutscore.runs.judgements import EarlierJudgements, JudgementReader, keep_reused
from cutscore.runs.records import CaseKey, EarlierScore, Reply
from cutscore.runs.saved import SavedResponses
from cutscore.runs.spending import total_usage
from cutscore.runs.visible import is_empty

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ChainResources:
    """Where chains get their replies. The journal and saved responses are tried before the model is asked."""

    journal: Journal
    model: Caller | None = None
    saved: SavedResponses | None = None
    judge: Caller | None = None
    judge_digest: str | None = None
    """Identifies the judge, so that another's judgements are not reused."""
    earlier_judgements: EarlierJudgements = field(default_factory=EarlierJudgements)
    earlier_scores: Mapping[CaseKey, EarlierScore] = field(default_factory=dict)
    find_rival: Callable[[Request], Rival | None] = lambda _: None
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By benchmark and id, for a model that takes them."""
    contexts: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """By benchmark and id, where the data holds them. They take the place of a response's own."""
    trusts_server: bool = False
    max_turns: int
    read_image: Callable[[int], bytes]
    next_messages: Callable[[CaseKey, Sequence[Message]], Awaitable[Sequence[Message]]]
    """Given what has followed the example's messages. Raises `AttemptError`."""

    def reply(self, key: CaseKey) -> Reply:
        """The case's reply from the journal, with what this run's data, options and earlier scores say of it."""
        reply = self.journal.reply(key)
        if reply.response and key.benchmark in self.contexts:
            reply = replace(reply, response=replace(reply.response, context=self.contexts[key.benchmark][key.id]))
        if reply.response and reply.response.retried_tool_failure and self.trusts_server:
            reply = replace(reply, response=replace(reply.response, retried_tool_failure=False))
        if reply.response and key in self.journal.masked:
            reply = replace(reply, earlier_score=self.earlier_scores.get(key))
        return reply


@dataclass(frozen=True, slots=True)
class Judged:
    """What the judge adds to a case's reply. The fields are those of `Reply` and its response."""

    judgements: Mapping[str, Judgement]
    judge_requests: Mapping[str, str]
    error: str | None

    def added_to(self, reply: Reply) -> Reply:
        assert reply.response
        response = replace(reply.response, judgements=self.judgements)
        return replace(reply, response=response, judge_requests=self.judge_requests, error=self.error)


class Chain:
    """Runs one case's calls in order.

    `release_slot` frees the case's concurrency slot while it waits for a tool or the judge.
    """

    def __init__(
        self,
        request: Request,
        resources: ChainResources,
        stop_token: StopToken,
        release_slot: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._request, self._key, self._resources, self._journal = request, request.key, resources, resources.journal
        self._stop_token, self._release_slot = stop_token, release_slot

    async def run(self) -> Judged | None:
        """Put the case's reply in the journal, and have it judged if it has criteria."""
        await self._respond()
        if not (self._request.criteria and self._journal.answered(self._key)):
            return None
        response = self._resources.reply(self._key).response
        assert response
        criteria = {name: criterion_of(each) for name, each in self._request.criteria.items()}
        with self._release_slot():
            return await self._judge_all(response, criteria)

    async def _respond(self) -> None:
        resources, key = self._resources, self._key
        saved = self._checked(resources.saved.reply(key)) if resources.saved else None
        is_lost = key in self._journal.masked and key not in resources.earlier_scores
        if saved and (saved.error is None or not resources.model):
            if not self._journal.holds(saved):
                self._journal.add(saved)
        elif resources.model and (is_lost or not self._journal.answered(key)):
            try:
                messages = await with_images(self._request, resources.read_image)
            except Exception as error:  # a damaged zip raises several kinds
                self._journal.add(Reply(**key._asdict(), error=f"cannot read the image: {error}"))
                return
            inputs = resources.inputs.get(key.benchmark, {}).get(key.id)
            prompt = Prompt(messages, self._request.tools, inputs)
            met_failure = key in self._journal.tool_failures or bool(saved and saved.met_tool_failure)
            if self._request.episode:
                reply = await self._run_episode(resources.model, prompt, met_tool_failure=met_failure)
                self._journal.add(replace(reply, met_tool_failure=key in self._journal.tool_failures))
            else:
                await resources.model.call(key, "", prompt, self._stop_token, met_tool_failure=met_failure)

    def _checked(self, saved: Reply) -> Reply:
        """The saved reply, or an error if its response cannot be scored."""
        cause = saved.response and leak_in(saved.response)
        if is_masked(saved.response) and self._key not in self._resources.earlier_scores:
            cause = "it was saved with a mask in it, and with no score; add --eval-model to ask again"
        return Reply(**self._key._asdict(), error=cause) if cause else saved

    async def _run_episode(self, model: Caller, opening: Prompt, *, met_tool_failure: bool) -> Reply:
        if self._key in self._journal.episodes:
            self._journal.restart_if_masked(self._key, self._resources.max_turns)
        turns: list[Response] = []
        following: list[Message] = []
        more: Sequence[Message] = ()
        retries, wants_more = 0, False
        while True:
            name = f"{TURN_CALL} {len(turns)}"
            prompt = replace(opening, messages=[*opening.messages, *following, *more])
            turn = self._journal.call(self._key, name) or await model.call(
                self._key,
                name,
                prompt,
                self._stop_token,
                continues_episode=bool(turns),
                met_tool_failure=met_tool_failure,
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
            except AttemptError as error:
                return Reply(**self._key._asdict(), error=str(error), retries=retries)
            if not more or len(turns) >= self._resources.max_turns:
                wants_more = bool(more)
                break
        response = join_turns(turns, following, wants_more=wants_more)
        return Reply(**self._key._asdict(), response=response, retries=retries)

    async def _step(self, name: str, following: Sequence[Message]) -> Sequence[Message]:
        if (earlier := self._journal.call(self._key, name)) and earlier.response:
            return earlier.response.messages
        self._stop_token.raise_if_stopped()
        with self._release_slot():
            messages = await self._resources.next_messages(self._key, following)
        self._journal.add(Reply(**self._key._asdict(), call=name, response=Response(text="", messages=messages)))
        return messages

    async def _judge_all(self, response: Response, criteria: Mapping[str, Criterion]) -> Judged:
        distinct = list(dict.fromkeys(criteria.values()))  # two names for one criterion share its calls
        outcomes = dict(zip(distinct, await _all_of(self._judge(response, each) for each in distinct), strict=True))
        judgements, requests, error = {}, {}, None
        for name, criterion in criteria.items():
            asked, outcome = outcomes[criterion]
            if isinstance(outcome, str):
                error = error or f"the judge failed on {name}: {outcome}"
            elif outcome:
                judgements[name] = outcome
                if asked:
                    requests[name] = asked
        return Judged(judgements, requests, error)

    async def _judge(self, response: Response, criterion: Criterion) -> tuple[str, Judgement | str | None]:
        """The digest of what was asked, if anything was, and the judgement, or why the judge gave none."""
        if isinstance(criterion, Versus):
            return await self._compare(response, criterion)
        if is_empty(response):
            return "", criterion.of_empty_response()
        question = question_on(self._request, response, criterion)
        asked = self._digest_of([question])
        return asked, await self._ask(question, asked)

    async def _compare(self, response: Response, criterion: Versus) -> tuple[str, Judgement | str | None]:
        """As `_judge`, for a `versus`. With no rival there is no judgement, which may count against the run."""
        if not (rival := self._resources.find_rival(self._request)):
            return "", None
        if judgement := foregone(response, rival.response, criterion):
            return "", judgement
        questions = both_orders(self._request, response, rival, criterion)
        asked = self._digest_of(questions)
        if earlier := self._earlier(asked):  # results keep the outcome alone, and not each call's verdict
            return asked, earlier
        as_a, as_b = await _all_of(self._ask(each, self._digest_of([each])) for each in questions)
        if isinstance(as_a, str) or isinstance(as_b, str):
            return asked, as_a if isinstance(as_a, str) else as_b
        return asked, criterion.of_both_orders(as_a, as_b)

    async def _ask(self, question: Question, asked: str) -> Judgement | str:
        """The judge's verdict, or why there is none. `asked` is the question's digest."""
        judge = self._resources.judge
        if earlier := self._earlier(asked, question.judgement_in):
            return earlier
        if not judge:
            return "no saved judgement answers this request, and there is no --eval-judge"
        name = f"{JUDGE_CALL} {asked}"
        reply = await judge.call(self._key, name, question.prompt, self._stop_token, question.correction_for)
        return (reply.response and question.judgement_in(reply.response)) or str(reply.error)

    def _digest_of(self, questions: Sequence[Question]) -> str:
        """A digest of what the judge is asked. A mask in a saved response does not change it, and so costs no call."""
        asked = [[{**each, "content": masked(each["content"])} for each in one.prompt.messages] for one in questions]
        return digest([self._resources.judge_digest, *asked])

    def _earlier(self, asked: str, read: JudgementReader = lambda _: None) -> Judgement | None:
        if earlier := self._resources.earlier_judgements.find(self._key, asked, read):
            keep_reused(self._journal, self._key, asked, earlier)
        return earlier


async def _all_of(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Runs them side by side. All end before any failure is raised, since each is being paid for."""
    results, calls = [], list(calls)
    if len(calls) == 1:  # a task costs time
        return [await calls[0]]
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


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
        usage=total_usage([turn.usage for turn in turns]),
        latency=sum(latencies) if len(latencies) == len(turns) else None,
        tool_calls=[call for turn in turns for call in turn.tool_calls],
        context=list(dict.fromkeys(text for turn in turns for text in turn.context)),
        messages=messages,
        retried_tool_failure=any(turn.retried_tool_failure for turn in turns),
    )
