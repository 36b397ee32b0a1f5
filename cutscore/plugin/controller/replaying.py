"""A pytest session that runs no test and replays a run's results, for `cutscore report` and `merge`.

So both read the same ini file, and give the same terminal, exit code and junit, as the run itself would.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from cutscore import catalog
from cutscore.core.errors import InputError
from cutscore.plugin.cases.attempt import error_message, tolerated_message
from cutscore.plugin.cases.junit import JunitOutput, junit_properties
from cutscore.plugin.config.gate_choice import Rules, compares_runs
from cutscore.plugin.config.settings import Settings, as_usage_error, read_settings
from cutscore.plugin.controller.announcing import announce, emit_test, saved, show
from cutscore.plugin.controller.exit_code import outlive_reader
from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.baselines import digest_of, open_copy, save_copy
from cutscore.runs.labels import Mark, labels_of
from cutscore.runs.matching import with_presumed_other_ids
from cutscore.runs.merging import merge, merged_plan
from cutscore.runs.records import Plan
from cutscore.runs.run import PLAN_FILE, Run
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import Summary
from cutscore.verdict.verdict import verdict_of


class Replay:
    replaces_cutscore = True

    def __init__(self, runs: Sequence[Path], out: Path, *, merging: bool, marks: Sequence[Mark] = ()) -> None:
        self._paths, self._out, self._merging, self._marks = runs, out, merging, marks
        self._shown: tuple[Summary, Run, Run | None] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        outlive_reader(session.config)
        session.config.pluginmanager.register(JunitOutput(session.config))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        with ExitStack() as cleanup:
            with as_usage_error():
                run, policy = self._merge(session.config, cleanup) if self._merging else self._reopen(session.config)
            summary = saved(self._out, verdict_of(run, policy), run, policy.baseline)
        _replay_cases(session, run, policy.max_errors)
        announce(session, summary)
        self._shown = summary, run, policy.baseline
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._shown:
            show(terminalreporter, *self._shown, self._out)

    def _merge(self, config: pytest.Config, cleanup: ExitStack) -> tuple[Run, Policy]:
        settings = read_settings(config)
        shards = [Run.open(path) for path in self._paths]
        plan = merged_plan(shards)
        copy = open_copy(shards[0]) if plan.baseline else None
        baseline = _baseline_for(plan, copy, config, settings)
        rules = Rules(settings, config.rootpath, plan.gates)
        policy = rules.policy(plan, baseline, _absent_by_choice(plan))
        if baseline is not copy:
            plan = with_presumed_other_ids(plan, baseline.plan) if baseline and _is_new(baseline, plan) else plan
            plan = replace(plan, baseline=digest_of(baseline) if baseline else None)
        whole = merge(shards, rules.recorded(plan, policy), self._out, cleanup)
        if baseline:
            save_copy(baseline, plan, self._out)
        return whole, policy

    def _reopen(self, config: pytest.Config) -> tuple[Run, Policy]:
        settings = read_settings(config)
        run = Run.open(self._paths[0])
        plan, warnings = run.plan, []
        copy = open_copy(run)
        baseline = _baseline_for(plan, copy, config, settings)
        if baseline and baseline is not copy and _is_new(baseline, plan):
            run.plan = with_presumed_other_ids(plan, baseline.plan)
            if stop := run.early_stop:
                kept = {text: passes for text, passes in stop.decisions.items() if not parse_gate(text).paired}
                run.early_stop = replace(stop, decisions=kept)
        own = [] if settings.gate else list(plan.own_gates)
        unpaired = []
        if not baseline and not plan.shard and (plan.baseline or plan.flag_gates is None):
            wanted = dict.fromkeys([*settings.ini_gate, *(() if settings.gate else plan.gates)])
            unpaired = [text for text in wanted if compares_runs(parse_gate(text), plan)]
            own = [text for text in own if text not in unpaired]
            settings = settings.model_copy(update={"ini_gate": [g for g in settings.ini_gate if g not in unpaired]})
        if unpaired:
            warnings.append(f"{run.path.name} has no copy of its baseline; give --eval-baseline to apply paired gates")
        labels = labels_of(run, self._marks) if self._marks else ()
        policy = Rules(settings, config.rootpath, own).policy(plan, baseline, _absent_by_choice(plan), labels=labels)
        if dropped := [text for text in plan.own_gates if text not in {*unpaired, *(g.text for g in policy.gates)}]:
            warnings.append(f"--eval-gate replaces the run's own gates: {'; '.join(dropped)}")
        if (self._out / PLAN_FILE).exists():
            raise InputError(f"{self._out} is a run folder, whose own verdict stays as it is. Choose another folder.")
        self._out.mkdir(parents=True, exist_ok=True)
        not_applied = {**policy.not_applied, **dict.fromkeys(unpaired, "the run has no copy of its baseline")}
        return run, replace(policy, not_applied=not_applied, warnings=warnings)


def _baseline_for(plan: Plan, copy: Run | None, config: pytest.Config, settings: Settings) -> Run | None:
    """A flag's baseline, or else the copy that the run saved, or else the ini's."""
    if not settings.baseline or (copy and config.getoption("eval_baseline") is None):
        return copy
    given = Run.open(settings.baseline)
    # The copy holds it as the run scored it again, which takes the benchmark's code.
    return copy if copy and given.plan.scoring < plan.scoring and digest_of(given) == plan.baseline else given


def _is_new(baseline: Run, plan: Plan) -> bool:
    return digest_of(baseline) != plan.baseline


def _absent_by_choice(plan: Plan) -> Callable[[str], bool]:
    """A gate that the run failed for want of its benchmark fails again."""
    missed = {parse_gate(text).benchmark for text in plan.gates}
    missed |= {catalog.registered_name(name) or name for name in missed - set(plan.benchmarks)}
    return lambda name: name not in missed


def _replay_cases(session: pytest.Session, run: Run, max_errors: int) -> None:
    session.testscollected = len(run.results)
    allowance = ErrorAllowance(max_errors)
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
            elif result.error_kind == "request" and allowance.tolerates(result.key):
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
