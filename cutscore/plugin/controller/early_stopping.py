"""Holds a run to its drawn order until the gates are decided.

A case that may prove needless is asked for only a little ahead, and is scored only once all before it have been. So
the results are a prefix of the order, whatever the concurrency, the workers and the order of arrival.
"""

import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence

from cutscore.core.errors import InputError
from cutscore.fetching.fetcher import OnReplies, ReplyBatch
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.case_settings import DrawnOrder
from cutscore.plugin.controller.dispatcher import CaseDispatcher
from cutscore.runs.records import EarlyStop, Plan, Result
from cutscore.verdict.policy import Policy
from cutscore.verdict.stopping import Stopper

NOT_NEEDED = "not needed: the gates were decided without this case (--eval-stop-early)"
# In multiples of the concurrency: enough to keep the server busy past one slow response.
_HELD_AHEAD = 2


class WholeRun:
    """Stands between the tests and their cases, and lets every case through. `EarlyStopping` may hold some back."""

    held: Sequence[int] = ()
    """The cases that must not start until they are released."""
    notices: Sequence[str] = ()
    """For the header."""

    def start(self, cases: CaseDispatcher, concurrency: int) -> None:
        self._cases = cases

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        """A test asks for its case."""
        self._cases.want(reader, position, deliver)

    def note(self, position: int, result: Result | None) -> None:
        """A case's test has ended."""

    def give_up(self) -> None:
        """Some case will never come, so no test may wait for its turn."""

    def outcome(self) -> EarlyStop | None:
        return None


class EarlyStopping(WholeRun):
    """Lets each case through in its turn, or drops it."""

    def __init__(self, plan: Plan, policy: Policy, drawn: DrawnOrder, collected: CollectedCases) -> None:
        if not (policy.gates or policy.not_applied):
            raise InputError("--eval-stop-early stops once the gates are decided, and this run has no gate")
        requests = collected.requests
        self._stopper, self._rollouts = Stopper(plan, policy, drawn.risk, drawn.seed), plan.rollouts
        whole = dict(self._stopper.why_runs_whole)
        sure = {request.key for request in requests if request.ahead} | {body.key for body in collected.bodies}
        for name, benchmark in plan.benchmarks.items():
            if name not in whole and not sure.issuperset(plan.cases_of(benchmark)):
                whole[name] = f"{name} cannot stop early, as some of its cases are deselected or skipped"
                self._stopper.give_up(name)
        self.notices = [
            f"stopping early at a risk of {drawn.risk:g}, with --eval-stop-seed={drawn.seed}",
            *whole.values(),
        ]
        self._held = {at: each.key.benchmark for at, each in enumerate(requests) if each.key.benchmark not in whole}
        """The cases that still wait for their turn, in order."""
        self._order, self._turn = list(self._held), 0
        self.held = self._order
        self._dropped: set[int] = set()
        self._open = set(self._held.values())
        self._rollouts_so_far: defaultdict[str, list[Result]] = defaultdict(list)
        self._parked: dict[int, tuple[Hashable, OnReplies]] = {}
        self._lock = threading.RLock()

    def start(self, cases: CaseDispatcher, concurrency: int) -> None:
        self._cases, self._ahead = cases, _HELD_AHEAD * concurrency
        self._advance()

    def want(self, reader: Hashable, position: int, deliver: OnReplies) -> None:
        with self._lock:
            self._parked[position] = reader, deliver
            self._advance()

    def note(self, position: int, result: Result | None) -> None:
        with self._lock:
            if (name := self._held.get(position)) is None:
                return
            # Whether a retried tool call counts is known only from the whole run.
            is_usable = result and result.error_kind != "scorer" and not result.retried_tool_failure
            if not (result and is_usable) or position != self._order[self._turn]:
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
            self._cases.drop(positions := self._take(name))
            self._dropped.update(positions)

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
            if position in self._dropped:
                deliver(ReplyBatch(skip=NOT_NEEDED))
            else:
                self._cases.want(reader, position, deliver)
