"""Answers each test that asks the controller about its case, and records the case when the test hands it over."""

import base64
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from cutscore.fetching.fetcher import SESSION_ENDED, Fetcher, OnReplies, ReplyBatch
from cutscore.fetching.requests import Request
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.controller.body_scheduler import BodyScheduler, TestProcess
from cutscore.plugin.controller.rechecks import Rechecks
from cutscore.plugin.messages import CaseEnd, Question
from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.journal import UNSCORED_CALL
from cutscore.runs.recording import Recording
from cutscore.runs.records import BodyOutcome, Reply, Result
from cutscore.runs.results import FinishedCase, assert_fails_test, result_of
from cutscore.verdict.covered_asserts import covered_examples
from cutscore.verdict.policy import Policy

OnResult = Callable[[int, Result | None], None]
"""Takes a case's position and its result, or None if it was skipped."""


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
        say: Callable[[str], None],
    ) -> None:
        """A `held` case does not start ahead of its item until it is released."""
        self._run, self._journal, self._fetcher, self._on_result = run, run.journal, fetcher, on_result
        benchmarks = run.plan.benchmarks
        # As collected, since the plan's criteria may hold masks.
        self._examples = {name: {each.id: each for each in collected.benchmarks[name].examples} for name in benchmarks}
        self._body_keys = {each.position: each.key for each in collected.bodies}
        self._covered = {name: covered_examples(run.plan, policy, name) for name in benchmarks}
        self._reused = {position for position, key in self._body_keys.items() if self._journal.answered(key)}
        self._allowance = ErrorAllowance(policy.max_errors)
        self._rechecks = Rechecks(run.plan, policy, run.journal, say)
        self._halted = False
        self._being_judged = 0
        self._judged = threading.Condition()
        concurrent = {each.position: each.concurrent_test for each in collected.bodies if each.concurrent_test}
        self._bodies = BodyScheduler(concurrent, concurrency, self._save_body)
        self.release(sorted(concurrent.keys() - set(held)))

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        """Answer `Question.REPLY`."""
        if not (key := self._body_keys.get(position)):
            self._fetcher.want(reader, position, deliver)
        elif self._halted or self._fetcher.fatal:
            deliver(SESSION_ENDED)
        else:
            earlier = [self._journal.reply(key)] if position in self._reused else []
            is_covered = key.id in self._covered[key.benchmark]
            deliver(ReplyBatch(replies=earlier, is_covered=is_covered, rechecks=self._rechecks.watches(key)))

    def serve(self, process: TestProcess, question: Question, position: int, deliver: OnReplies) -> None:
        """Answer the other questions."""
        if question is Question.BODY:
            self._bodies.host(process, position, deliver)
        elif question is Question.RECHECK:
            deliver(ReplyBatch() if self._halted else self._rechecks.after_failed_try(self._body_keys[position]))
        elif question is Question.LEAVE:
            self._bodies.leave(process, deliver)
        else:
            deliver(ReplyBatch(tolerated=self._allowance.tolerates(position)))

    def release(self, positions: Sequence[int]) -> None:
        """Let these held cases start."""
        self._fetcher.release(positions)
        self._bodies.release(position for position in positions if position not in self._reused)

    def drop(self, positions: Sequence[int]) -> None:
        """Start nothing more for these cases, which no test will ask for."""
        self._fetcher.drop(positions)
        self._bodies.drop(positions)

    def halt(self) -> None:
        """Start no more requests and no more bodies."""
        self._fetcher.halt()
        self._halted = True
        self._bodies.halt()

    def finish(self, end: CaseEnd) -> None:
        """Record a case whose test has ended: at once, or for a body with criteria when the judge has answered."""
        position, case = end.position, end.case
        if end.unowned_calls:
            outcome = BodyOutcome(calls=end.unowned_calls)
            with self._halting_if_unwritable():
                self._journal.add(Reply(**self._body_keys[position]._asdict(), call=UNSCORED_CALL, outcome=outcome))
        if not case:
            if end.does_not_apply:
                self._run.add_skip(self._body_keys[position])
            self._on_result(position, None)
            return
        reply = case.reply
        with self._halting_if_unwritable():
            for name, thumbnail in end.thumbnails.items():
                self._run.add_picture(name, base64.b64decode(thumbnail))
            if end.is_new_reply:
                self._journal.add(reply)
            if reply.outcome and (rechecks := self._rechecks.save(reply.key, end.rechecks)):
                case = replace(case, rechecks=rechecks)
        example = self._examples[reply.benchmark][reply.id]
        if reply.error or not (reply.outcome and example.criteria):
            self._record(position, case)
            return
        if not self._journal.answered(reply.key):  # it could not be written
            self._on_result(position, None)
            return
        criteria = self._run.plan.benchmarks[reply.benchmark].criteria_of(example)
        saved = self._journal.reply(reply.key).outcome  # which holds no secret
        assert saved
        request = Request(key=reply.key, messages=saved.prompt, criteria=criteria, target=saved.target)
        with self._judged:
            self._being_judged += 1
        self._fetcher.judge_later(position, request, partial(self._after_judge, position, case))

    def wait_for_judge(self, timeout: float | None = None) -> bool:
        """Whether it has answered for every case that has ended."""
        with self._judged:
            return self._judged.wait_for(lambda: not self._being_judged, timeout)

    def _after_judge(self, position: int, case: FinishedCase, answer: ReplyBatch) -> None:
        reply = case.reply
        assert reply.outcome
        is_covered = reply.id in self._covered[reply.benchmark]
        try:
            if answer.replies:
                self._record(position, replace(case, reply=answer.replies[0]))
            elif case.failure or assert_fails_test(reply.outcome, is_covered=is_covered):
                # As under -x, where this is the case that the user wants to see.
                unjudged = replace(reply, error="the run stopped before the judge had answered")
                self._record(position, replace(case, reply=unjudged))
            else:
                self._on_result(position, None)
        finally:
            with self._judged:
                self._being_judged -= 1
                self._judged.notify_all()

    def _record(self, position: int, case: FinishedCase) -> None:
        name, id_, _ = case.reply.key
        result, transcript = result_of(case, self._examples[name][id_].tags, is_covered=id_ in self._covered[name])
        with self._halting_if_unwritable():
            self._run.add(result, transcript)
        self._on_result(position, result)

    def _save_body(self, position: int, future: Future[ReplyBatch]) -> ReplyBatch:
        """Journal a concurrent body's reply as it arrives, so that a kill loses only those that are running."""
        if error := future.exception():
            lost = Reply(**self._body_keys[position]._asdict(), error=str(error), outcome=BodyOutcome())
            answer = ReplyBatch(replies=[lost])
        else:
            answer = future.result()
        with self._halting_if_unwritable():
            for reply in answer.replies:
                self._journal.add(reply)
            return answer
        return SESSION_ENDED

    @contextmanager
    def _halting_if_unwritable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._fetcher.halt(f"cannot write to the run folder: {error}")
            self.halt()
