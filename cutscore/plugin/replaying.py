"""A pytest session that runs no test and replays a run's results, for `cutscore report` and `merge`.

So both read the same ini file, and give the same terminal, exit code and junit, as the run itself would.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from cutscore.core.errors import InputError
from cutscore.judging.policy import Policy
from cutscore.judging.summary import Summary
from cutscore.judging.verdict import judge
from cutscore.plugin.announcing import announce, emit_test, saved, show
from cutscore.plugin.attempt import error_message, tolerated_message
from cutscore.plugin.rules import Rules
from cutscore.plugin.running import junit_properties
from cutscore.plugin.settings import Settings, as_usage_error, read_settings
from cutscore.runs.merging import merge, merged_plan
from cutscore.runs.run import PLAN_FILE, Run


class Replay:
    replaces_cutscore = True

    def __init__(self, runs: Sequence[Path], out: Path, *, merging: bool) -> None:
        self._paths, self._out, self._merging = runs, out, merging
        self._shown: tuple[Summary, Run] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        with ExitStack() as cleanup:
            with as_usage_error():
                settings, root = read_settings(session.config), session.config.rootpath
                run, policy = self._merge(settings, root, cleanup) if self._merging else self._reopen(settings, root)
            summary = judge(run, policy)
            if dropped := [gate for gate in run.plan.gates if gate not in {g.text for g in policy.gates}]:
                note = f"the run's own gates are not applied unless they are given again: {'; '.join(dropped)}"
                summary = replace(summary, warnings=[*summary.warnings, note])
            summary = saved(self._out, summary, run, policy.baseline)
        _replay_cases(session, run, policy.max_errors)
        announce(session, summary)
        self._shown = summary, run
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._shown:
            show(terminalreporter, *self._shown, self._out)

    def _merge(self, settings: Settings, root: Path, cleanup: ExitStack) -> tuple[Run, Policy]:
        shards = [Run.open(path) for path in self._paths]
        plan = merged_plan(shards)
        policy = Rules(settings, root, plan.gates).policy(plan)
        return merge(shards, replace(plan, gates=[gate.text for gate in policy.gates]), self._out, cleanup), policy

    def _reopen(self, settings: Settings, root: Path) -> tuple[Run, Policy]:
        run = Run.open(self._paths[0])
        policy = Rules(settings, root).policy(run.plan)
        if (self._out / PLAN_FILE).exists():
            raise InputError(f"{self._out} is a run folder, whose own verdict stays as it is. Choose another folder.")
        self._out.mkdir(parents=True, exist_ok=True)
        return run, policy


def _replay_cases(session: pytest.Session, run: Run, max_errors: int) -> None:
    session.testscollected = len(run.results)
    tolerated = 0
    for name in run.plan.benchmarks:
        for result in run.results_of(name):
            transcript = run.transcript(result.key)
            if result.error is None or result.error_kind is None:
                emit_test(
                    session,
                    transcript.test,
                    "failed" if result.failed else "passed",
                    transcript.failure,
                    properties=junit_properties(result),
                )
            elif result.error_kind == "request" and tolerated < max_errors:
                tolerated += 1
                emit_test(session, transcript.test, "skipped", tolerated_message(result.error), when="setup")
            else:
                message = error_message(result.error_kind, result.error)
                emit_test(
                    session,
                    transcript.test,
                    "failed",
                    message,
                    when="setup" if result.error_kind == "request" else "call",
                )
