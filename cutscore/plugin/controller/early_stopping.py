"""Holds a run to its drawn order until the gates are decided.

A case that may prove needless is asked for only a little ahead, and is scored only once all before it have been. So
the results are a prefix of the order, whatever the concurrency, the workers and the order of arrival.
"""

import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence

from cutscore.fetching.fetcher import OnReplies
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.controller.dispatcher import CaseDispatcher
from cutscore.runs.records import EarlyStop, Plan, Result
from cutscore.verdict.policy import Policy
from cutscore.verdict.stopping import Stopper

NOT_NEEDED = "not needed: the gates were decided without this case (--eval-stop-early)"


class EarlyStopping:
    """Stands between the tests and their cases, and lets each through in its turn or drops it."""

    def __init__(self, plan: Plan, policy: Policy, risk: float, collected: CollectedCases) -> None:
        requests = collected.requests
        assert plan.stop_seed is not None
        self._stopper, self._rollouts = Stopper(plan, policy, risk, plan.stop_seed), plan.rollouts
        self.why_runs_whole = dict(self._stopper.why_runs_whole)
        """For each benchmark that cannot stop early, a sentence that says why."""
        sure = {request.key for request in requests if request.ahead} | {body.key for body in collected.bodies}
        for name, benchmark in plan.benchmarks.items():
            if name not in self.why_runs_whole and not sure.issuperset(plan.cases_of(benchmark)):
                self.why_runs_whole[name] = f"{name} cannot stop early, as some of its cases are deselected or skipped"
                self._stopper.give_up(name)
        self._held = {
            at: each.key.benchmark for at, each in enumerate(requests) if each.key.benchmark not in self.why_runs_whole
        }
        """The cases that still wait for their turn, in order."""
        self._order, self._turn = list(self._held), 0
        self._open = set(self._held.values())
        self._rollouts_so_far: defaultdict[str, list[Result]] = defaultdict(list)
        self._parked: dict[int, tuple[Hashable, OnReplies]] = {}
        self._lock = threading.RLock()

    @property
    def held(self) -> Sequence[int]:
        return self._order

    def start(self, cases: CaseDispatcher, ahead: int) -> None:
        self._cases, self._ahead = cases, ahead
        self._advance()

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        with self._lock:
            self._parked[position] = reader, deliver
            self._advance()

    def note(self, position: int, result: Result | None) -> None:
        """A case's test has ended."""
        with self._lock:
            if (name := self._held.get(position)) is None:
                return
            if result is None or result.error_kind == "scorer" or position != self._order[self._turn]:
                self.give_up(name)
                return
            del self._held[position]
            self._rollouts_so_far[name].append(result)
            if len(self._rollouts_so_far[name]) == self._rollouts:
                self._stopper.add(name, self._rollouts_so_far.pop(name))
                self._drop_decided()
            self._advance()

    def give_up(self, name: str | None = None) -> None:
        """Let that benchmark, or each that is undecided, run whole. Its gates will fail for the missing case."""
        with self._lock:
            for each in {name} if name else set(self._open):
                self._stopper.give_up(each)
                self._cases.release(self._take(each))
            self._advance()

    def outcome(self) -> EarlyStop | None:
        return self._stopper.outcome()

    def _drop_decided(self) -> None:
        for name in [name for name in self._open if not self._stopper.wants(name)]:
            self._cases.drop(self._take(name), NOT_NEEDED)

    def _take(self, name: str) -> list[int]:
        positions = [position for position, each in self._held.items() if each == name]
        for position in positions:
            del self._held[position]
        self._order, self._turn = list(self._held), 0
        self._open.discard(name)
        return positions

    def _advance(self) -> None:
        while self._turn < len(self._order) and self._order[self._turn] not in self._held:
            self._turn += 1
        coming = self._order[self._turn : self._turn + self._ahead]
        self._cases.release(coming)
        for position in [each for each in self._parked if each not in self._held or each == coming[0]]:
            reader, deliver = self._parked.pop(position)
            self._cases.want(reader, position, deliver)
