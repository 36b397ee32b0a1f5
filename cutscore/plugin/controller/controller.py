"""The one process that asks, records and gives the verdict, whether or not workers run the tests."""

import json
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace

import pytest

from cutscore.core.errors import InputError
from cutscore.core.escaping import printable
from cutscore.fetching.fetcher import Fetcher, OnReplies, ReplyBatch
from cutscore.plugin.benchmark_code import BenchmarkCode
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.command_line import resume_command
from cutscore.plugin.config.option_values import project_folder
from cutscore.plugin.config.options import NAMED_FLAG, is_asked_to_score
from cutscore.plugin.config.settings import SEEDS_CACHE_KEY, Settings
from cutscore.plugin.controller.announcing import Reported, announce, judge_and_report, show, show_cases, shown_path
from cutscore.plugin.controller.body_scheduler import TestProcess
from cutscore.plugin.controller.dispatcher import CaseDispatcher
from cutscore.plugin.controller.early_stopping import EarlyStopping, WholeRun
from cutscore.plugin.controller.exit_code import ACCEPTABLE
from cutscore.plugin.controller.header import introduction, settings_lines
from cutscore.plugin.controller.model_calls import ModelCalls
from cutscore.plugin.controller.preparing import PreparedRun, prepare
from cutscore.plugin.controller.progress import FewerDots, Progress
from cutscore.plugin.controller.signals import Interrupts, drop_frames_without_a_line, uninterrupted
from cutscore.plugin.messages import REPORT_ATTRIBUTE, CaseEnd, Question
from cutscore.plugin.pytest_patches import freeze_heap, outlive_reader
from cutscore.runs.baselines import open_copy, save_copy
from cutscore.runs.codec import decode
from cutscore.runs.latest import note_latest
from cutscore.runs.recording import RUNS_FOLDER, Recording, claim, new_folder_in
from cutscore.runs.records import STOPPED_PREFIX
from cutscore.verdict.policy import Policy

_NOTHING_TO_SCORE = (
    "this run has no test to score: none is marked with @pytest.mark.cutscore or is in an eval_suite, or each is "
    "deselected, is skipped or needs --eval-model. If that is on purpose, add --eval-partial."
)


class Controller:
    """The plugin that starts the fetcher, records each case's result, and judges the run when pytest's loop ends."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._policy = Policy()
        self._progress = Progress()
        config.add_cleanup(self._progress.close)
        self._cleanup = ExitStack()
        config.add_cleanup(self._cleanup.close)
        self._models = self._cleanup.enter_context(ExitStack())
        self._recording: Recording | None = None
        self._calls: ModelCalls | None = None
        self._fetcher: Fetcher | None = None
        self._cases: CaseDispatcher | None = None
        self._stopping = WholeRun()
        self._reported: Reported | None = None
        self._failures = 0
        self._faults: list[str] = []

    def begin(self, collection: CollectedCases, code: BenchmarkCode) -> None:
        """Check everything that can be checked, and only then make the run folder and reach the model."""
        if collection.error:
            raise InputError(collection.error)
        config = self._config
        only_counts = config.getoption("collectonly") or config.getoption("setuponly", False)
        prepared = prepare(config, self._settings, collection, code, only_counts=only_counts)
        plan, self._policy = prepared.plan, prepared.policy
        if not plan.benchmarks and not self._policy.gates:
            if is_asked_to_score(config) and not (only_counts or self._settings.options.partial):
                raise InputError(_NOTHING_TO_SCORE)
            config.stash[ACCEPTABLE] = True
            return
        if drawn := self._settings.cases.drawn_order:
            self._stopping = EarlyStopping(plan, self._policy, drawn, collection)
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            for line in [
                *introduction(prepared, collection, self._settings, counting=only_counts),
                *self._stopping.notices,
            ]:
                terminal.write_line(printable(f"cutscore: {line}"))
        if config.getoption(NAMED_FLAG) and config.getoption("verbose") <= 0:
            config.pluginmanager.register(FewerDots(len(collection.requests)))
        if not only_counts:
            self._start(prepared, collection, code)
            freeze_heap(config)

    def serve(self, process: TestProcess, question: Question, position: int, deliver: OnReplies) -> None:
        """Answer the test of the case at that position, by calling `deliver` now or later. Never blocks."""
        if not self._cases:
            deliver(ReplyBatch(skip="this run makes no requests"))
        elif question is Question.REPLY:
            self._stopping.want(process, position, deliver)
        else:
            self._cases.serve(process, question, position, deliver)

    def set_variables(self, role: str, variables: Mapping[str, str]) -> None:
        if self._calls:
            self._calls.set_variables(role, variables)

    def stop(self, cause: str) -> None:
        if self._fetcher:
            self._fetcher.halt(cause)

    def wait_for_requests(self) -> None:
        if self._cases:
            self._cases.wait_for_judge()

    def is_judging(self) -> bool:
        return bool(self._cases and not self._cases.wait_for_judge(timeout=0))

    def note_lost_worker(self, fault: str | None = None) -> None:
        """A worker has gone with tests unrun, so nobody may wait for their turn."""
        self._faults += filter(None, [fault])
        if self._cases:
            self._stopping.give_up()

    def pytest_report_header(self) -> list[str]:
        return [printable(f"cutscore: {line}") for line in settings_lines(self._settings, self._config.inipath)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        outlive_reader(self._config)

    # Inside the terminal's wrapper, so that the gates count towards its 100%.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        interrupts = Interrupts(self._cleanup)
        try:
            try:
                with interrupts.none_lost(self._config.pluginmanager):
                    outcome = yield
                    self.wait_for_requests()
                    self._wait_for_calls_in_flight()
            except BaseException as error:
                if type(error) is not KeyboardInterrupt:
                    self._wait_for_calls_in_flight()
                raise
        except BaseException as error:
            drop_frames_without_a_line(error)
            self._conclude(session, error)
            # xdist ends a stopped run as an interruption, but a fatal answer is a failed request: exit 1.
            if self._fatal() and type(error) is not KeyboardInterrupt:
                return True
            raise
        self._conclude(session, None)
        return outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps until the end.
        end = report.__dict__.pop(REPORT_ATTRIBUTE, None)
        if not self._cases:
            return
        if end:
            self._cases.finish(end if isinstance(end, CaseEnd) else decode(CaseEnd, json.loads(end), "a worker's case"))
        if report.failed:
            self._failures += 1
            # xdist lets queued tests run on after -x.
            if 0 < (self._config.getoption("maxfail") or 0) <= self._failures:
                self._halt()

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not self._reported:
            for gate, reason in self._policy.not_applied.items():
                terminalreporter.write_line(printable(f"cutscore: not applied, as {reason}: {gate}"))
            return

        run = self._reported.run
        if run.plan.only:
            show_cases(terminalreporter, run)
        show(terminalreporter, self._reported)
        lacks_replies = run.faults or any(result.error_kind == "request" for result in run.results.values())
        can_ask = self._settings.source.model or self._settings.judge or run.plan.has_ordinary_tests
        if lacks_replies and can_ask and not run.plan.only:
            command = resume_command(self._config, shown_path(self._config, run.path))
            terminalreporter.write_line(f"to ask only for what is missing: {command}")

    def _start(self, prepared: PreparedRun, collection: CollectedCases, code: BenchmarkCode) -> None:
        config, settings, plan = self._config, self._settings, prepared.plan
        folder = settings.options.out or new_folder_in(config.invocation_params.dir / RUNS_FOLDER)
        if settings.options.out:  # before a model is downloaded for a run that cannot start
            claim(folder, self._cleanup, resume=settings.options.resume)
        if collection.requests:
            self._calls = ModelCalls(prepared, settings, code, self._models)
        if not settings.options.out:
            claim(folder, self._cleanup, resume=False)
        self._recording = Recording(folder, plan, self._cleanup)
        note_latest(project_folder(config), folder)
        if baseline := self._policy.baseline:
            save_copy(baseline, plan, folder)
            if baseline.path.parent == folder and baseline.path.is_file():  # it was that copy, whose lines have moved
                self._policy = replace(self._policy, baseline=open_copy(folder, plan))
        if hasattr(config, "cache") and collection.seed_origins:
            seeds = {name: plan.benchmarks[name].args["seed"] for name in collection.seed_origins}
            config.cache.set(SEEDS_CACHE_KEY, config.cache.get(SEEDS_CACHE_KEY, {}) | seeds)
        if self._calls:
            may_stop = any(config.getoption(name, None) for name in ("maxfail", "usepdb", "stepwise", "trace"))
            held = self._stopping.held
            journal, on_retry = self._recording.journal, self._progress.note_retry
            requests_held = set(held) - {body.position for body in collection.bodies}
            self._fetcher = self._calls.start(collection, journal, requests_held, on_retry, may_stop=may_stop)
            self._cases = CaseDispatcher(
                collection,
                self._recording,
                self._policy,
                self._fetcher,
                concurrency=settings.options.concurrency,
                held=held,
                on_result=self._stopping.note,
                say=self._progress.say,
            )
            self._stopping.start(self._cases, self._calls.concurrency)
            self._progress.start(self._fetcher.counts)

    def _halt(self) -> None:
        if self._cases:
            self._cases.halt()
            self._stopping.give_up()

    def _wait_for_calls_in_flight(self) -> None:
        if self._fetcher:
            self._halt()
            self._fetcher.wait_for_calls_in_flight()

    def _fatal(self) -> str | None:
        return self._fetcher.fatal if self._fetcher else None

    def _faults_at_end(self, run: Recording, stop: BaseException | None) -> Iterator[str]:
        yield from self._faults
        budget = self._calls.budget if self._calls else None
        if cause := self._fatal() or (budget and budget.why_cost_unknown) or (self._fetcher and self._fetcher.unasked):
            yield f"{STOPPED_PREFIX}{cause}"
        elif type(stop) is KeyboardInterrupt:
            yield "the run was interrupted"
        elif stop and any(key not in run.results for key in run.plan.cases()):
            yield f"the run ended early: {stop}"

    @uninterrupted()
    def _conclude(self, session: pytest.Session, stop: BaseException | None) -> None:
        self._halt()
        self._models.close()
        if not (run := self._recording):
            return

        faults = list(self._faults_at_end(run, stop))
        run.early_stop = self._stopping.outcome()
        try:
            run.finish(faults)
        except OSError as error:
            run.faults = [*faults, f"cannot finish {run.path}: {error.strerror}"]
        self._reported = judge_and_report(run, self._policy, run.path)
        announce(session, self._reported.summary, fatal=bool(self._fatal()))
