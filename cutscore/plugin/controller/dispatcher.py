"""Answers each test that asks the controller for its case, and makes the results of ordinary tests."""

import json
import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from cutscore.core.grading import TOLERANCE
from cutscore.core.messages import assistant_message
from cutscore.core.types import Response
from cutscore.fetching.fetcher import Fetcher, OnReplies, ReplyBatch
from cutscore.fetching.requests import Request
from cutscore.plugin.cases.case_run import prompt_text
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.controller.body_scheduler import BodyScheduler, TestProcess
from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.lines import encode_line
from cutscore.runs.recording import Recording
from cutscore.runs.records import (
    BodyOutcome,
    CaseKey,
    PlannedExample,
    Reply,
    Result,
    Transcript,
    flattened,
    result_line,
    unflattened,
)
from cutscore.verdict.covered_asserts import covered_examples
from cutscore.verdict.policy import Policy

OnResult = Callable[[int, tuple[Result, bytes] | None], None]
"""Takes a case's position and its result with its line, or None if it was skipped."""


class CaseDispatcher:
    """Stands before the fetcher. It serves the cases of ordinary tests itself, and passes a benchmark's on."""

    def __init__(
        self,
        collected: CollectedCases,
        run: Recording,
        policy: Policy,
        fetcher: Fetcher,
        *,
        concurrency: int,
        held: Collection[int],
        on_result: OnResult,
    ) -> None:
        """A `held` case does not start ahead of its item until it is released."""
        self._keys = {each.position: each.key for each in collected.bodies}
        self._run, self._journal, self._fetcher, self._on_result = run, run.journal, fetcher, on_result
        names = {key.benchmark for key in self._keys.values()}
        self._examples = {(name, each.id): each for name in names for each in run.plan.benchmarks[name].examples}
        self._covered = {name: covered_examples(run.plan, policy, name) for name in names}
        self._reused = {position for position, key in self._keys.items() if self._journal.answered(key)}
        self._allowance = ErrorAllowance(policy.max_errors)
        self._dropped: dict[int, str] = {}
        self._halted = False
        self._being_judged = 0
        self._judged = threading.Condition()
        concurrent = {each.position: each.key.benchmark for each in collected.bodies if each.is_concurrent}
        self._bodies = BodyScheduler(concurrent, concurrency, self._save_body)
        self.release(sorted(concurrent.keys() - set(held)))

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        """Tell an ordinary test's item whether to run, and how a failed assert counts."""
        if position not in self._keys:
            self._fetcher.want(reader, position, deliver)
            return
        if self._halted or self._fetcher.fatal or position in self._dropped:
            deliver(ReplyBatch(skip=self._dropped.get(position)))
            return
        key = self._keys[position]
        earlier = json.loads(self._journal.line(key)) if position in self._reused else None
        deliver(
            ReplyBatch(lines=[encode_line({"is_covered": key.id in self._covered[key.benchmark], "earlier": earlier})])
        )

    def serve(self, process: TestProcess, verb: str, position: int, deliver: OnReplies) -> None:
        """Answer an ordinary test that has begun.

        "await_body" waits for its concurrent body, "leave" for all the bodies in its process, and "tolerate" asks
        whether its error is within `--eval-max-errors`.
        """
        if verb == "await_body":
            self._bodies.host(process, position, deliver)
        elif verb == "leave":
            self._bodies.leave(process, deliver)
        else:
            deliver(ReplyBatch(tolerated=self._allowance.tolerates(self._keys[position])))

    def release(self, positions: Sequence[int]) -> None:
        self._fetcher.release(positions)
        self._bodies.release(position for position in positions if position not in self._reused)

    def drop(self, positions: Sequence[int], reason: str) -> None:
        self._fetcher.drop(positions, reason)
        self._dropped |= dict.fromkeys(positions, reason)
        self._bodies.drop(positions)

    def halt(self) -> None:
        self._halted = True
        self._bodies.halt()

    def finish(self, nodeid: str, position: int, line: str | None, failure: str | None, has_reply: bool) -> None:
        """The case's item has ended. Its result follows at once, or when the judge has answered.

        `line` is its reply, unless the journal has it already or it was skipped. `failure` is why its test failed.
        """
        key = self._keys[position]
        if not has_reply:
            self._on_result(position, None)
            return
        reply = unflattened(Reply, json.loads(line), "a reply") if line else self._journal.reply(key)
        if line:
            self._journal.add(reply)
        example = self._examples[key[:2]]
        assert reply.outcome
        if position in self._reused:
            failure = self._failure_of(key, reply.outcome)
        conclude = partial(self._conclude, position, example, nodeid, failure)
        if reply.error or not example.criteria:
            conclude(reply, {})
            return
        criteria = self._run.plan.benchmarks[key.benchmark].criteria_of(example)
        request = Request(key=key, messages=reply.outcome.prompt, criteria=criteria, target=reply.outcome.target)
        with self._judged:
            self._being_judged += 1
        self._fetcher.judge_later(position, request, partial(self._after_judge, position, failure, conclude))

    def wait_for_judge(self) -> None:
        with self._judged:
            self._judged.wait_for(lambda: not self._being_judged)

    def _after_judge(
        self,
        position: int,
        failure: str | None,
        conclude: Callable[[Reply, Mapping[str, str]], None],
        batch: ReplyBatch,
    ) -> None:
        try:
            if batch.lines:
                line = json.loads(batch.lines[0])
                conclude(unflattened(Reply, line, "a reply"), line.get("judge_requests", {}))
            elif failure:  # as under -x, where this is the case that the user wants to see
                reply = self._journal.reply(self._keys[position])
                conclude(replace(reply, error="the run stopped before the judge had answered"), {})
            else:
                self._on_result(position, None)
        finally:
            with self._judged:
                self._being_judged -= 1
                self._judged.notify_all()

    def _fails_by_assert(self, key: CaseKey, outcome: BodyOutcome) -> bool:
        return outcome.failed_assert and not (outcome.expected_failure or key.id in self._covered[key.benchmark])

    def _failure_of(self, key: CaseKey, outcome: BodyOutcome) -> str | None:
        """Why the item of a reused case would have failed, had it run under today's gates."""
        minimum = self._run.plan.case_min
        if minimum is not None and (outcome.reward or 0) < minimum - TOLERANCE:
            return outcome.reason or f"reward {outcome.reward:g} is below the minimum {minimum:g}"
        return outcome.reason if self._fails_by_assert(key, outcome) else outcome.unexpected_pass

    def _save_body(self, position: int, future: Future[bytes]) -> bytes:
        """Journal a concurrent body's reply as it arrives, so that a kill loses only those that are running."""
        if error := future.exception():
            reply = Reply(**self._keys[position]._asdict(), error=str(error), outcome=BodyOutcome())
        elif "skip" in (line := json.loads(future.result())):
            return future.result()
        else:
            reply = unflattened(Reply, line, "a reply")
        try:
            self._journal.add(reply)
        except OSError as failure:
            self._fetcher.halt(f"cannot write to the run folder: {failure}")
            return encode_line({"skip": self._fetcher.fatal})
        return encode_line(flattened(reply))

    def _conclude(
        self,
        position: int,
        example: PlannedExample,
        nodeid: str,
        failure: str | None,
        reply: Reply,
        judge_requests: Mapping[str, str],
    ) -> None:
        outcome, response = reply.outcome, reply.response or Response(text="")
        assert outcome
        result = Result(
            **reply.key._asdict(),
            finish_reason=response.finish_reason,
            usage=response.usage,
            latency=response.latency,
            served_model=response.served_model,
            failed_assert=outcome.failed_assert,
            expected_failure=outcome.expected_failure,
        )
        if reply.error:
            result = replace(
                result,
                error=reply.error,
                error_kind="scorer" if outcome.is_mistake else "request",
                # An error that follows a failed assert, as the judge's may, does not excuse it.
                failed=self._fails_by_assert(reply.key, outcome),
            )
        else:
            result = replace(
                result,
                reward=outcome.reward,
                metrics={**{name: each.value for name, each in response.judgements.items()}, **outcome.metrics},
                failed=failure is not None,
            )
        if outcome.has_response and not response.messages:
            response = replace(response, messages=[assistant_message(response)])
        transcript = Transcript(
            tags=example.tags,
            target=outcome.target,
            prompt=prompt_text(outcome.prompt),
            response=response,
            judge_requests=judge_requests,
            answer=response.text if outcome.has_response else "failed" if outcome.failed_assert else "passed",
            reason=outcome.reason,
            output=outcome.output,
            test=nodeid,
            failure=None if reply.error else failure,
        )
        self._on_result(position, (result, result_line(result, transcript)))
