"""The one process that asks, records and judges, whether or not workers run the tests."""

import base64
import json
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from cutscore.core.errors import InputError
from cutscore.core.escaping import printable
from cutscore.fetching.fetcher import Fetcher
from cutscore.plugin.cases.parameters import Collection
from cutscore.plugin.cases.running import REPORT_ATTRIBUTE
from cutscore.plugin.config.command_line import resume_command
from cutscore.plugin.config.gate_choice import Rules
from cutscore.plugin.config.model_choice import find_origin
from cutscore.plugin.config.recipe import SEEDS_CACHE_KEY
from cutscore.plugin.config.selection import Selection
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.exit_code import ACCEPTABLE, outlive_reader
from cutscore.plugin.controller.preloading import VERDICT_MODULES, preload
from cutscore.plugin.controller.progress import Progress
from cutscore.plugin.controller.signals import sigterm_as_interrupt, uninterrupted
from cutscore.runs.baselines import Scorer, digest_of, rescore, save_copy
from cutscore.runs.codec import decode
from cutscore.runs.recording import Recording, claim, new_folder_in
from cutscore.runs.records import SCORING, CaseKey, Plan, Result
from cutscore.runs.replies import replies_in
from cutscore.runs.resuming import resumed
from cutscore.runs.run import PLAN_FILE, Run, read_plan
from cutscore.verdict.policy import Policy

if TYPE_CHECKING:
    from cutscore.verdict.summary import Summary

# How far to ask ahead, in multiples of the concurrency. Far enough that one slow response does not idle the rest,
# unless the user expects to stop early.
_WIDE_WINDOW = 128
_NARROW_WINDOW = 2


class Controller:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._origin = find_origin(settings, config.rootpath)
        self._rules = Rules(settings, config.rootpath)
        self.baseline = Run.open(settings.baseline) if settings.baseline else None
        self._policy = Policy()
        self._progress = Progress()
        config.add_cleanup(self._progress.close)
        self._cleanup = ExitStack()
        config.add_cleanup(self._cleanup.close)
        self._models = self._cleanup.enter_context(ExitStack())
        self._recording: Recording | None = None
        self._summary: Summary | None = None
        self._failures = 0
        self.faults: list[str] = []
        self.fetcher: Fetcher | None = None

    def preload_client(self) -> None:
        preload(*self._origin.slow_modules)

    def begin(self, collection: Collection, read_image: Callable[[int], bytes], score: Scorer, *, alone: bool) -> None:
        """Check everything that can be checked, and only then make the run folder and reach the model."""
        if collection.error:
            raise InputError(collection.error)
        settings = self._settings
        plan = Plan(
            model=self._origin.model,
            sampling=self._origin.sampling,
            rollouts=settings.rollouts,
            benchmarks=collection.benchmarks,
            shard=settings.shard,
            case_min=settings.case_min,
            scoring=SCORING,
        )
        rescored = rescore(self.baseline, plan, score) if self.baseline else None
        leaves_out = Selection(self._config, collection.collected).leaves_out
        self._policy = self._rules.policy(
            plan, self.baseline, leaves_out, collection.collected, hides_benchmarks=collection.hides_benchmarks
        )
        if not plan.benchmarks and not self._policy.gates:
            if self._config.getoption("eval_baseline"):
                raise InputError("--eval-baseline has nothing to judge: no benchmark is selected")
            self._config.stash[ACCEPTABLE] = True
            return
        only_counts = self._config.getoption("collectonly") or self._config.getoption("setuponly", False)
        warnings = [] if only_counts or not plan.benchmarks else list(self._origin.check(plan, collection.other_ids))
        unreached = None if settings.responses else _unreached_model(plan, collection.fixtures, alone=alone)
        warnings += filter(None, [rescored, unreached])
        plan, answered = self._continuing(replace(plan, origin=self._origin.fingerprint, warnings=warnings), collection)
        requests = sum(request.ahead and request.key not in answered for request in collection.requests)
        self._introduce(plan, collection, 0 if settings.responses else requests)
        if not only_counts:
            plan = replace(plan, baseline=digest_of(self.baseline) if self.baseline else None)
            self._start(self._rules.recorded(plan, self._policy), collection, read_image)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        outlive_reader(self._config)

    def pytest_report_header(self) -> list[str]:
        ini = self._config.inipath
        gates = (*self._settings.ini_gate, *self._settings.gate)
        lines = [f"cutscore: {self._origin.description}; " + (f"ini file {ini}" if ini else "no ini file")]
        lines += [f"cutscore: baseline {self._settings.baseline}"] if self._settings.baseline else []
        return [printable(line) for line in [*lines, f"cutscore: gates: {'; '.join(gates) or 'none'}"]]

    # Inside the terminal's wrapper, so that the gates count towards its 100%.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        self._cleanup.enter_context(sigterm_as_interrupt())
        try:
            outcome = yield
        except BaseException as error:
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
        payload = report.__dict__.pop(REPORT_ATTRIBUTE, None)
        if not (self._recording and self.fetcher):
            return
        preload(*VERDICT_MODULES)  # the server is busy now, and at the end it would be idle
        if payload:
            line, thumbnails = payload
            try:
                for name, thumbnail in thumbnails.items():
                    self._recording.add_picture(name, base64.b64decode(thumbnail))
                self._recording.add(decode(Result, json.loads(line), report.nodeid), line.encode())
            except OSError as error:
                self.fetcher.stop(f"cannot write to the run folder: {error}")
        self._failures += report.failed
        # xdist lets queued tests run on after -x.
        if 0 < (self._config.getoption("maxfail") or 0) <= self._failures:
            self.fetcher.stop()

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not (self._summary and self._recording):
            for gate, reason in self._policy.not_applied.items():
                terminalreporter.write_line(printable(f"cutscore: not applied, as {reason}: {gate}"))
            return
        from cutscore.plugin.controller.announcing import show, shown_path

        run = self._recording
        show(terminalreporter, self._summary, run, run.path)
        if not self._settings.responses and (
            run.faults or any(r.error_kind == "request" for r in run.results.values())
        ):
            command = resume_command(self._config, shown_path(self._config, run.path))
            terminalreporter.write_line(printable(f"to ask only for what is missing: {command}"))

    def _continuing(self, plan: Plan, collection: Collection) -> tuple[Plan, set[CaseKey]]:
        folder, saved = self._settings.out, self._settings.responses
        if self._settings.resume and folder and (folder / PLAN_FILE).exists():
            return resumed(plan, {request.key: request.ahead for request in collection.requests}, folder)
        if saved and saved.is_dir():
            replies = replies_in(saved)
            reused = sum(replies.answered(request.key) for request in collection.requests)
            plan = replace(plan, reused=reused, mixed=read_plan(saved).mixed)
        return plan, set()

    def _introduce(self, plan: Plan, collection: Collection, requests: int) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        lines = [
            f"{name} has the {origin} seed {collection.benchmarks[name].args['seed']}"
            for name, origin in collection.seed_origins.items()
        ]
        lines += [
            f"{name}.reward.no_drop is off, as {name} has a paired gate of its own; add it to gate on the whole reward"
            for name in self._policy.unwatched(plan)
        ]
        if self._config.getoption("collectonly"):
            lines.append(f"a run would make {requests} requests")
        elif self._settings.resume:
            lines.append(f"{plan.reused} responses are reused, and {requests} requests are left to make")
        if terminal:
            for line in lines:
                terminal.write_line(f"cutscore: {line}")

    def _start(self, plan: Plan, collection: Collection, read_image: Callable[[int], bytes]) -> None:
        config, settings = self._config, self._settings
        folder = settings.out or new_folder_in(config.invocation_params.dir / "eval-runs")
        self.preload_client()
        if settings.out:  # before a model is downloaded for a run that cannot start
            claim(folder, self._cleanup, resume=settings.resume)
        responder = (
            self._origin.open(self._models, read_image, self._progress.note_retry) if collection.requests else None
        )
        if not settings.out:
            claim(folder, self._cleanup, resume=False)
        self._recording = Recording(folder, plan, self._cleanup)
        if self.baseline:
            save_copy(self.baseline, plan, folder)
        if hasattr(config, "cache") and collection.seed_origins:
            seeds = {name: plan.benchmarks[name].args["seed"] for name in collection.seed_origins}
            config.cache.set(SEEDS_CACHE_KEY, config.cache.get(SEEDS_CACHE_KEY, {}) | seeds)
        if responder:
            may_stop = any(config.getoption(name, None) for name in ("maxfail", "usepdb", "stepwise", "trace"))
            self.fetcher = Fetcher(
                collection.requests,
                responder,
                self._recording.journal,
                concurrency=self._origin.concurrency,
                window=self._origin.concurrency * (_NARROW_WINDOW if may_stop else _WIDE_WINDOW),
                max_errors=settings.max_errors,
                stage_starts=collection.stage_starts,
            )
            self._models.callback(self.fetcher.close)
            self._progress.start(self.fetcher.counts)

    def _fatal(self) -> str | None:
        return self.fetcher.fatal if self.fetcher else None

    @uninterrupted()
    def _conclude(self, session: pytest.Session, stop: BaseException | None) -> None:
        self._models.close()
        if not (run := self._recording):
            return
        from cutscore.plugin.controller.announcing import announce, saved
        from cutscore.verdict.verdict import verdict_of

        if fatal := self._fatal():
            self.faults.append(f"the run stopped: {fatal}")
        elif type(stop) is KeyboardInterrupt:
            self.faults.append("the run was interrupted")
        elif stop and any(key not in run.results for key in run.plan.cases()):
            self.faults.append(f"the run ended early: {stop}")
        try:
            run.finish(self.faults)
        except OSError as error:
            run.faults = [*self.faults, f"cannot finish {run.path}: {error.strerror}"]
        self._summary = saved(run.path, verdict_of(run, self._policy), run, self._policy.baseline)
        announce(session, self._summary, fatal=bool(fatal))


def _unreached_model(plan: Plan, fixtures: Mapping[str, str], *, alone: bool) -> str | None:
    names = ", ".join(name for name, scope in fixtures.items() if scope == "function" or not alone)
    if not (names and plan.model.startswith("python:")):
        return None
    if alone:
        cause = "it is called ahead of the cases, outside fixtures of function scope. Give them a wider scope"
    else:
        cause = "it is called in the controller, and fixtures run in the workers. Run without xdist"
    return f"these fixtures cannot set up the python: model: {names}; {cause} if they are meant to"
