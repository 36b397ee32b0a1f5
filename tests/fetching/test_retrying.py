"""The retrier, the throttle and the stop at the first refusals, on a clock that jumps over every wait."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import pytest

from cutscore.core.types import Response, Usage
from cutscore.fetching.budget import Budget
from cutscore.fetching.caller import Caller, Correction, FailureBreaker
from cutscore.fetching.retrying import Retrier
from cutscore.fetching.stop_token import StoppedError, StopToken
from cutscore.fetching.throttling import Pace, Throttle, now
from cutscore.models.model import (
    AttemptError,
    DroppedError,
    FatalError,
    Prompt,
    RateLimitError,
    RefusedError,
    TemporaryError,
    UnreachableError,
)
from cutscore.runs.records import CaseKey
from tests.support.clock import jumping


class Run:
    """Asks for numbered cases. `behave(case, attempt)` gives a failure, or the seconds that the response takes."""

    retries_timeouts, url = True, ""

    def __init__(
        self,
        behave,
        cases=1,
        *,
        concurrency=4,
        timeout=600,
        retries=2,
        rollouts=1,
        errors=0,
        resumed=False,
        rpm=None,
        stop_at=None,
    ):
        self._behave, self._open, self._rollouts = behave, iter(range(cases)), rollouts
        self.attempts, self.times, self.replies, self.fatal = Counter(), [], {}, None
        retrier = Retrier(self, concurrency=concurrency, timeout=timeout, retries=retries, pace=rpm and Pace(rpm))
        self.recorded, self._stop_token, self._stop_at = [], StopToken(), stop_at
        self._caller = Caller("model", retrier, FailureBreaker(errors, resumed=resumed), self.recorded.append)
        jumping(self._run(concurrency))

    async def respond(self, prompt):
        case = int(prompt.messages[0]["content"])
        self.attempts[case] += 1
        self.times.append(now())
        outcome = self._behave(case, self.attempts[case])
        if isinstance(outcome, Exception):
            await asyncio.sleep(0.01)
            raise outcome
        await asyncio.sleep(outcome)
        return Response(text="fine", latency=outcome, ttft=outcome / 2)

    @property
    def errors(self):
        return {case: reply.error for case, reply in self.replies.items() if reply.error}

    async def _run(self, concurrency):
        if self._stop_at:
            asyncio.get_running_loop().call_later(self._stop_at, self._stop_token.stop)
        try:
            await asyncio.gather(*(self._work() for _ in range(concurrency)))
        except FatalError as error:
            self.fatal = str(error)
        self.seconds = now()

    async def _work(self):
        for case in self._open:
            key = CaseKey("b", str(case // self._rollouts), case % self._rollouts)
            prompt = Prompt([{"role": "user", "content": str(case)}])
            with suppress(StoppedError):
                self.replies[case] = await self._caller.call(key, "", prompt, self._stop_token)


def test_waits_double_up_to_half_a_minute():
    run = Run(lambda *_: TemporaryError("busy"), retries=9)
    waits = [later - earlier - 0.01 for earlier, later in zip(run.times, run.times[1:], strict=False)]
    assert all(most / 2 <= wait <= most for wait, most in zip(waits, [0.5, 1, 2, 4, 8, 16, 30, 30, 30], strict=True))
    assert (run.errors, run.replies[0].retries) == ({0: "busy"}, 9)


def test_latency_counts_failed_attempts_but_no_waits_and_no_rate_limits():
    attempts = [999, RateLimitError("slow", retry_after=50), TemporaryError("busy"), DroppedError("gone"), 2]
    response = Run(lambda _, attempt: attempts[attempt - 1], timeout=100, retries=3).replies[0].response
    assert (response.latency, response.ttft) == pytest.approx((102.02, 101.02))


def test_a_named_wait_is_kept_unless_it_outlasts_the_timeout():
    assert 50 < Run(lambda _, attempt: TemporaryError("busy", retry_after=50) if attempt == 1 else 0).seconds < 51
    assert Run(lambda *_: TemporaryError("busy", retry_after=601)).attempts == {0: 1}


@pytest.mark.parametrize("last", [1, RefusedError("no")])
def test_billed_attempts_and_timeouts_are_in_the_reply(last):
    aborted = TemporaryError("aborted")
    aborted.usage = Usage(prompt_tokens=3)
    reply = Run(lambda _, attempt: [aborted, 999, aborted, last][attempt - 1], retries=3).replies[0]
    assert (reply.wasted, reply.timeouts, reply.retries) == ((aborted.usage,) * 2, 1, 3)


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("failure", [UnreachableError, DroppedError])
def test_a_server_that_is_away_for_40_seconds_is_waited_for(failure, concurrency):
    run = Run(lambda *_: failure("away") if 2 < now() < 42 else 1, 50, concurrency=concurrency, retries=0)
    assert (run.fatal, run.errors, len(run.replies)) == (None, {}, 50)


def test_a_server_that_stays_away_stops_the_run_at_the_timeout():
    run = Run(lambda *_: UnreachableError("refused") if now() > 1.5 else 1, 50, timeout=100)
    assert "did not come back" in run.fatal
    assert (run.errors, round(run.seconds)) == ({}, 102)


def test_a_server_that_never_answered_is_not_waited_for():
    run = Run(lambda *_: UnreachableError("refused"), retries=5)
    assert (run.fatal, run.attempts) == ("refused", {0: 3})


def test_a_case_that_alone_is_dropped_uses_up_its_retries():
    run = Run(lambda case, _: DroppedError("dropped") if case == 9 else 0.1, 400)
    assert (run.fatal, run.errors, run.attempts[9]) == (None, {9: "dropped"}, 4)


def test_a_rate_limit_uses_up_no_retries_and_ends_at_the_timeout():
    assert Run(lambda *_: RateLimitError("slow") if now() < 300 else 1, 9, retries=0).errors == {}
    run = Run(lambda *_: RateLimitError("slow"), 9)
    assert "does not lift" in run.fatal
    assert 600 < run.seconds < 631


def test_the_throttle_halves_once_for_a_burst_grows_back_and_caps_its_pause():
    async def scenario():
        throttle, starts = Throttle(8, longest_pause=60), Counter()

        async def attempt(error=None):
            async with throttle.place(StopToken()):
                starts[round(now())] += 1
                await asyncio.sleep(1)
                if error:
                    raise error

        await asyncio.gather(*(attempt(RateLimitError("", retry_after=9999)) for _ in range(8)), return_exceptions=True)
        await asyncio.gather(*(attempt() for _ in range(38)))
        return starts

    assert jumping(scenario()) == {0: 8, 61: 4, 62: 5, 63: 6, 64: 7, 65: 8, 66: 8}


def test_places_that_lay_free_at_a_rate_limit_are_not_used_after_it():
    async def scenario():
        throttle, starts = Throttle(8, longest_pause=60), Counter()

        async def attempt():
            async with throttle.place(StopToken()):
                starts[round(now())] += 1
                await asyncio.sleep(1)

        with suppress(RateLimitError):
            async with throttle.place(StopToken()):
                raise RateLimitError("")
        await asyncio.gather(*(attempt() for _ in range(9)))
        return starts

    assert jumping(scenario()) == {0: 4, 1: 5}


@pytest.mark.parametrize("kind", [RefusedError, TemporaryError, AttemptError])
def test_the_same_refusal_of_the_first_examples_stops_the_run_and_each_is_recorded(kind):
    run = Run(lambda case, _: kind(f"HTTP 400: no (request req_{case}ab)"), 200)
    assert f"the first {len(run.errors)} examples all failed alike" in run.fatal
    assert set(run.errors) == set(run.attempts)
    assert 20 <= len(run.errors) <= 23


@pytest.mark.parametrize(
    ("behave", "options"),
    [
        (lambda case, _: RefusedError("no") if case else 500, {}),
        (lambda case, _: RefusedError(f"HTTP {400 + case % 2}: no"), {}),
        (lambda case, _: RefusedError("no") if case < 40 else 1, {"rollouts": 20}),
        (lambda case, _: AttemptError("too long") if case < 40 else 1, {"errors": 40}),
        (lambda case, _: RefusedError("no") if case < 40 else 1, {"errors": 40, "resumed": True}),
        (lambda *_: TemporaryError("loading") if now() < 0.6 else 1, {"concurrency": 32}),
    ],
    ids=["a slow success", "two causes", "few examples", "tolerated", "resumed", "temporary"],
)
def test_other_beginnings_do_not(behave, options):
    run = Run(behave, 60, **options)
    assert (run.fatal, len(run.replies)) == (None, 60)


def test_tolerating_errors_does_not_excuse_a_server_that_fails_everything():
    assert "failed alike" in Run(lambda *_: TemporaryError("HTTP 500: oops"), 200, errors=200).fatal


def test_the_rate_is_even_and_holds_for_retries():
    run = Run(
        lambda case, attempt: TemporaryError("busy") if attempt == 1 and case % 2 else 3, 20, concurrency=8, rpm=30
    )
    gaps = [later - earlier for earlier, later in pairwise(run.times)]
    assert (len(run.times), run.errors) == (30, {})
    assert min(gaps) == pytest.approx(2)
    assert run.seconds < 65


def test_after_a_stop_attempts_land_and_none_starts():
    billed = TemporaryError("aborted", retry_after=500)
    billed.usage = Usage(prompt_tokens=3)
    run = Run(lambda case, _: billed if case == 0 else 10, 40, stop_at=15)
    assert (sorted(run.replies), run.seconds, max(run.times)) == ([1, 2, 3, 4, 5, 6], 20, 10)
    assert [reply.wasted for reply in run.recorded if reply.error] == [(billed.usage,)]


@pytest.mark.parametrize(
    ("usage", "price", "calls", "words"),
    [
        (Usage(prompt_tokens=100_000), (1, 0), 3, "the cost reached"),
        (Usage(prompt_tokens=1, cost=0.15), None, 2, "the cost reached"),
        (Usage(prompt_tokens=1), None, 1, "has no --eval-judge-price"),
        (None, (1, 1), 1, "the judge reports no usage"),
    ],
)
def test_the_budget_stops_at_its_sum_or_where_the_cost_is_unknown(usage, price, calls, words):
    reasons = []
    budget = Budget(0.3, reasons.append)
    for _ in range(calls):
        assert not reasons
        budget.charge("judge", usage, price)
    assert words in reasons[0]


def test_an_unusable_response_is_followed_by_its_correction_and_not_by_the_same_request():
    asked, first, second = [], Prompt([{"content": "first"}]), Prompt([{"content": "second"}])

    class Model:
        async def respond(self, prompt):
            asked.append(prompt)
            return Response(text="unusable")

    caller = Caller(
        "judge", Retrier(Model(), concurrency=1, timeout=9, retries=0), FailureBreaker(0, resumed=False), id
    )
    reply = jumping(caller.call(CaseKey("b", "1", 0), "", first, StopToken(), lambda _: Correction("why", second)))
    assert (asked, reply.error, reply.retries) == ([first, second], "why", 1)
