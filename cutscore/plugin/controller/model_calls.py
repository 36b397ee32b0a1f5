"""Opens the model and the judge, and puts the run's limits around them."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack

from cutscore.core.escaping import one_line
from cutscore.core.redaction import redacted_error
from cutscore.core.types import Message, Usage
from cutscore.data.formats.paths import ABSENT, cell_at
from cutscore.fetching.budget import Budget
from cutscore.fetching.caller import Caller, FailureBreaker
from cutscore.fetching.chains import ChainResources
from cutscore.fetching.fetcher import Fetcher
from cutscore.fetching.retrying import Retrier
from cutscore.fetching.throttling import Pace
from cutscore.fetching.versus import Rivals
from cutscore.models.choices import EndpointChoice, ModelChoice
from cutscore.models.model import AttemptError
from cutscore.plugin.benchmark_code import BenchmarkCode, ByExample
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.preparing import PreparedRun
from cutscore.runs.earlier_scores import earlier_scores
from cutscore.runs.journal import Journal
from cutscore.runs.judgements import EarlierJudgements
from cutscore.runs.records import CaseKey, Plan

# How far to ask ahead, in multiples of the concurrency. Far enough that one slow response does not idle the rest,
# unless the user expects to stop early.
_WIDE_WINDOW = 128
_NARROW_WINDOW = 2


class ModelCalls:
    """The run's open models. `start` hands them to a fetcher, with the retries, rate and budget of each."""

    def __init__(self, prepared: PreparedRun, settings: Settings, code: BenchmarkCode, cleanup: ExitStack) -> None:
        """Open the models. That may download one, so it comes before the run folder is made."""
        self._prepared, self._settings, self._code, self._cleanup = prepared, settings, code, cleanup
        self._options = options = settings.options
        self._choices = [choice for choice in (prepared.model, prepared.judge) if choice]
        self._models = {choice: choice.open(cleanup) for choice in self._choices}
        self._earlier_judgements = EarlierJudgements(settings.earlier_folders if prepared.plan.judge else ())
        self._earlier_scores = earlier_scores(settings.earlier_folders, prepared.plan)
        self._contexts = _contexts_of(prepared.plan, code)
        self._paces: dict[object, Pace] = {}
        self.budget = None if options.max_cost is None else Budget(options.max_cost, self._stop)
        self.concurrency = prepared.model.concurrency if prepared.model else options.concurrency

    def start(
        self,
        collection: CollectedCases,
        journal: Journal,
        held: Iterable[int],
        on_retry: Callable[[str], None],
        *,
        may_stop: bool,
    ) -> Fetcher:
        """A fetcher for the collected cases. `may_stop` says that pytest may end at a failure, as under `-x`."""
        prepared = self._prepared
        callers = {choice.options.role: self._caller(choice, journal, on_retry) for choice in self._choices}
        resources = ChainResources(
            journal=journal,
            model=callers.get("model"),
            saved=prepared.saved,
            judge=callers.get("judge"),
            judge_digest=prepared.plan.judge_identity,
            earlier_judgements=self._earlier_judgements,
            earlier_scores=self._earlier_scores,
            find_rival=Rivals(prepared.plan, prepared.policy.baseline).find,
            inputs=prepared.inputs,
            contexts=self._contexts,
            trusts_server=self._options.trust_server,
            max_turns=self._options.max_turns,
            read_image=self._code.image,
            next_messages=self._next_messages,
        )
        judge_concurrency = prepared.judge.concurrency if prepared.judge else 0
        self._fetcher = Fetcher(
            collection.requests,
            resources,
            concurrency=self.concurrency,
            judge_concurrency=judge_concurrency,
            window=(self.concurrency + judge_concurrency) * (_NARROW_WINDOW if may_stop else _WIDE_WINDOW),
            stage_starts=collection.stage_starts,
            held=held,
        )
        collection.requests.clear()  # the fetcher lets go of each prompt once it is sent
        self._cleanup.callback(self._fetcher.close)
        return self._fetcher

    def set_variables(self, role: str, variables: Mapping[str, str]) -> None:
        for choice in self._choices:
            if isinstance(choice, EndpointChoice) and choice.options.role == role:
                choice.set_variables(variables)

    def _caller(self, choice: ModelChoice, journal: Journal, on_retry: Callable[[str], None]) -> Caller:
        settings, options = self._settings, self._options
        budget = self.budget if choice.is_billed else None

        def charge(usage: Usage | None) -> None:
            if budget:
                budget.charge(choice.options.role, usage, choice.options.price)

        # A judge at the model's address shares its rate.
        endpoint = choice.origin or choice
        retrier = Retrier(
            self._models[choice],
            concurrency=choice.concurrency,
            timeout=options.timeout,
            retries=options.retries,
            on_retry=on_retry,
            on_billed=charge,
            on_timed_out=budget.charge_timeout if budget else lambda: None,
            pace=self._paces.setdefault(endpoint, Pace(options.rpm)) if options.rpm else None,
        )
        return Caller(
            choice.options.role,
            retrier,
            FailureBreaker(options.max_errors, resumed=bool(settings.resumed)),
            journal.add,
        )

    def _stop(self, reason: str) -> None:
        self._fetcher.stop_asking(reason)

    async def _next_messages(self, key: CaseKey, following: Sequence[Message]) -> Sequence[Message]:
        try:
            async with asyncio.timeout(self._options.timeout):
                return await self._code.next_messages(key, following)
        except TimeoutError:
            raise AttemptError(f"next_messages did not return within {self._options.timeout:g} s") from None
        except AttemptError as error:
            cause = (
                f"next_messages failed: {one_line(redacted_error(str(error)), 500)}\n{redacted_error(error.details)}"
            )
            raise AttemptError(cause.rstrip()) from None


def _contexts_of(plan: Plan, code: BenchmarkCode) -> ByExample:
    """Each example's context, for the benchmarks whose data holds it."""

    def texts(cell: object) -> list[str]:
        return [str(each) for each in (cell if isinstance(cell, list) else [cell]) if each not in (None, "", ABSENT)]

    paths = {name: each.context_input for name, each in plan.benchmarks.items() if each.context_input}
    return {
        name: {id_: texts(cell_at(inputs, paths[name])) for id_, inputs in examples.items()}
        for name, examples in (code.inputs(list(paths)) if paths else {}).items()
    }
