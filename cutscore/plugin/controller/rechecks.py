"""Decides, after each failed try of a guarded example, whether it is tried again.

The item of the last rollout to fail makes the rechecks, so none is made where a rollout passed. Among shards it is the
one with rollout 0 that makes them, as if the others' rollouts had failed too.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from cutscore.fetching.fetcher import ReplyBatch
from cutscore.runs.journal import RECHECK_CALL, Journal
from cutscore.runs.records import CaseKey, Plan, Recheck, Reply
from cutscore.verdict.broken import Guard, guards_of
from cutscore.verdict.gates import Gate
from cutscore.verdict.policy import Policy, gates_on_broken

_TRIES_IN_A_LOST_RUN = 3
_MOST_NOTICES = 5

_Example = tuple[str, str]


class Rechecks:
    """Counts the failed tries of each guarded example, and keeps its rechecks in the journal."""

    def __init__(self, plan: Plan, policy: Policy, journal: Journal, say: Callable[[str], None]) -> None:
        self._plan, self._journal, self._say = plan, journal, say
        self._guards: dict[_Example, Guard] = {}
        self._gates: defaultdict[_Example, list[Gate]] = defaultdict(list)
        if gates := gates_on_broken(plan, policy):
            assert policy.baseline
            failing = policy.baseline.failing_examples()
            for gate in gates:
                guards = guards_of(plan, gate.benchmark, policy.baseline, failing)
                for example in plan.benchmarks[gate.benchmark].examples:
                    if example.id in guards and gate.covers(example):
                        self._guards[gate.benchmark, example.id] = guards[example.id]
                        self._gates[gate.benchmark, example.id].append(gate)
        self._rollouts_left: defaultdict[_Example, set[int]] = defaultdict(set)
        for key in plan.cases():
            if key[:2] in self._guards:
                self._rollouts_left[key[:2]].add(key.rollout)
        self._rechecked_here = {example for example, rollouts in self._rollouts_left.items() if 0 in rollouts}
        self._failed_rechecks: Counter[_Example] = Counter()
        self._broken: Counter[str] = Counter()
        self._is_lost = False
        self._notices = 0
        self._lock = threading.Lock()

    def watches(self, key: CaseKey) -> bool:
        """Whether the case's test must tell of a failure."""
        return key[:2] in self._rechecked_here and "passed" not in self._saved(key)

    def after_failed_try(self, key: CaseKey) -> ReplyBatch:
        """Answer `Question.RECHECK`."""
        example = key[:2]
        guard, rollouts_left = self._guards[example], self._rollouts_left[example]
        with self._lock:
            is_first = key.rollout in rollouts_left
            self._failed_rechecks[example] += len(list(self._saved(key))) if is_first else 1
            rollouts_left.discard(key.rollout)
            if rollouts_left:
                return ReplyBatch()
            failures = self._plan.rollouts + self._failed_rechecks[example]
            if failures >= guard.needed:
                fails_gate = self._count_as_broken(example) and not self._plan.shard
                return ReplyBatch(broken=guard.story(failures) if fails_gate else None)
            if self._is_lost and failures >= _TRIES_IN_A_LOST_RUN:
                return ReplyBatch()
            if is_first and self._notices < _MOST_NOTICES:
                self._notices += 1
                self._say(f"rechecking {key.benchmark} {key.id}, up to {guard.needed - failures} times")
            return ReplyBatch(rechecks=True)

    def save(self, key: CaseKey, replies: Sequence[Reply]) -> list[Recheck]:
        """Add the case's new rechecks to the journal. Returns how each of its rechecks ended."""
        earlier = len(list(self._saved(key)))
        for number, reply in enumerate(replies, earlier + 1):
            self._journal.add(replace(reply, call=f"{RECHECK_CALL} {number}"))
        ended: list[Recheck] = list(self._saved(key))
        return [*ended, "error"] if replies and replies[-1].error else ended

    def _count_as_broken(self, example: _Example) -> bool:
        """Returns whether a gate on the example now fails."""
        gates = self._gates[example]
        self._broken.update(gate.text for gate in gates)
        fails = any(gate.bound and not gate.bound.admits(self._broken[gate.text]) for gate in gates)
        self._is_lost |= fails
        return fails

    def _saved(self, key: CaseKey) -> Iterator[Recheck]:
        """One that raised is not among them, so a resumed run makes it again."""
        for number in count(1):
            if not ((reply := self._journal.call(key, f"{RECHECK_CALL} {number}")) and reply.outcome):
                return
            yield "passed" if self._plan.benchmarks[key.benchmark].is_pass(reply.outcome) else "failed"
