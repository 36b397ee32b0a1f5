"""Opens the model and the judge, and puts the run's limits around them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from cutscore.core.escaping import one_line
from cutscore.core.types import Message, Usage
from cutscore.fetching.caller import Caller, FirstAnswers
from cutscore.fetching.chains import Sources
from cutscore.fetching.fetcher import Fetcher
from cutscore.fetching.limits import Budget, Pace
from cutscore.fetching.retrying import Retrier
from cutscore.models.model import AttemptError
from cutscore.models.open_files import make_room
from cutscore.plugin.cases.parameters import Collection
from cutscore.plugin.cases.user_code import UserCode
from cutscore.plugin.config.model_choice import ModelChoice
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.preparing import Prepared
from cutscore.runs.journal import Journal
from cutscore.runs.records import CaseKey, Plan

# How far to ask ahead, in multiples of the concurrency. Far enough that one slow response does not idle the rest,
# unless the user expects to stop early.
_WIDE_WINDOW = 128
_NARROW_WINDOW = 2


class Asking:
    def __init__(self, prepared: Prepared, settings: Settings, code: UserCode, cleanup: ExitStack) -> None:
        """It may download a model, so it comes before the run folder is made."""
        self._prepared, self._settings, self._code, self._cleanup = prepared, settings, code, cleanup
        self._choices = [choice for choice in (prepared.model, prepared.judge) if choice]
        self._warnings = self._fit_open_files()
        self._models = {choice: choice.open(cleanup) for choice in self._choices}
        self._paces: dict[object, Pace] = {}
        self.budget = None if settings.max_cost is None else Budget(settings.max_cost, self._stop)
        self.concurrency = prepared.model.concurrency if prepared.model else settings.concurrency

    def amended(self, plan: Plan) -> Plan:
        concurrency = self.concurrency if self._prepared.model else plan.concurrency
        return replace(plan, concurrency=concurrency, warnings=[*plan.warnings, *self._warnings])

    def start(
        self,
        collection: Collection,
        journal: Journal,
        held: Iterable[int],
        on_retry: Callable[[str], None],
        *,
        may_stop: bool,
    ) -> Fetcher:
        prepared = self._prepared
        callers = {choice.role: self._caller(choice, journal, on_retry) for choice in self._choices}
        sources = Sources(
            journal=journal,
            model=callers.get("model"),
            saved=prepared.saved,
            judge=callers.get("judge"),
            judge_digest=prepared.plan.judge_digest,
            inputs=prepared.inputs,
            max_turns=self._settings.max_turns,
            read_image=self._code.image,
            next_messages=self._next_messages,
        )
        judge_concurrency = prepared.judge.concurrency if prepared.judge else 0
        self._fetcher = Fetcher(
            collection.requests,
            sources,
            concurrency=self.concurrency,
            judge_concurrency=judge_concurrency,
            window=(self.concurrency + judge_concurrency) * (_NARROW_WINDOW if may_stop else _WIDE_WINDOW),
            max_errors=self._settings.max_errors,
            stage_starts=collection.stage_starts,
            held=held,
        )
        collection.requests.clear()  # the fetcher lets go of each prompt once it is sent
        self._cleanup.callback(self._fetcher.close)
        return self._fetcher

    def _fit_open_files(self) -> list[str]:
        choices = [choice for choice in self._choices if choice.kind != "local"]
        wanted = sum(choice.concurrency for choice in choices)
        if (room := make_room(wanted)) >= wanted:
            return []
        warnings = []
        for choice in choices:
            before, choice.concurrency = choice.concurrency, max(choice.concurrency * room // wanted, 1)
            warnings.append(
                f"the {choice.role}'s concurrency was lowered from {before} to {choice.concurrency}, "
                "to fit the limit on open files (ulimit -n)"
            )
        return warnings

    def _caller(self, choice: ModelChoice, journal: Journal, on_retry: Callable[[str], None]) -> Caller:
        settings, budget = self._settings, self.budget

        def charge(usage: Usage | None) -> None:
            if budget and choice.kind != "local":
                budget.charge(choice.role, usage, choice.price)

        # A judge at the model's address shares its rate.
        endpoint = choice.origin if choice.kind == "openai" else choice
        retrier = Retrier(
            self._models[choice],
            concurrency=choice.concurrency,
            timeout=settings.timeout,
            retries=0 if choice.kind == "python" else settings.retries,
            on_retry=on_retry,
            on_billed=charge,
            pace=self._paces.setdefault(endpoint, Pace(settings.rpm)) if settings.rpm else None,
        )
        return Caller(choice.role, retrier, FirstAnswers(settings.max_errors, resumed=settings.resume), journal.add)

    def _stop(self, reason: str) -> None:
        self._fetcher.stop(reason)

    async def _next_messages(self, key: CaseKey, following: Sequence[Message]) -> Sequence[Message]:
        try:
            async with asyncio.timeout(self._settings.timeout):
                return await self._code.next_messages(key, following)
        except TimeoutError:
            raise AttemptError(f"next_messages did not return within {self._settings.timeout:g} s") from None
        except AttemptError as error:
            assert self._prepared.model
            clean = self._prepared.model.secrets().out_of_error
            cause = f"next_messages failed: {one_line(clean(str(error)), 500)}\n{clean(error.details)}"
            raise AttemptError(cause.rstrip()) from None
