"""A pytest session that runs no test and replays a run's results, for `cutscore report` and `merge`.

So both read the same ini file, and give the same terminal, exit code and junit, as the run itself would.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from cutscore.core.errors import InputError
from cutscore.plugin.cases.case_run import error_message, tolerated_message
from cutscore.plugin.cases.junit import JunitOutput, junit_properties
from cutscore.plugin.config.gate_choice import (
    GateTexts,
    absent_benchmarks,
    check_flags_apply,
    compares_runs,
    left_out,
    nameable_benchmarks,
    policy_of,
    resolved,
    updated_gates,
)
from cutscore.plugin.config.option_values import as_usage_error, read_options
from cutscore.plugin.config.verdict_settings import VerdictSettings, choose_baseline, verdict_settings
from cutscore.plugin.controller.announcing import Outcome, announce, emit_test, save_reports, show
from cutscore.plugin.pytest_patches import outlive_reader
from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.baselines import align_ids, open_copy, save_copy
from cutscore.runs.labels import Mark, labels_of
from cutscore.runs.matching import with_presumed_other_ids
from cutscore.runs.merging import merge, merged_plan
from cutscore.runs.records import Plan
from cutscore.runs.run import PLAN_FILE, Run
from cutscore.verdict.covered_asserts import covered_examples
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import Summary
from cutscore.verdict.verdict import verdict_of


class Replay:
    """The plugin of that session. It writes its reports, or the merged run, to `out`."""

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
            _fail_uncovered_asserts(run, policy)
            summary = save_reports(self._out, verdict_of(run, policy), run, policy.baseline)
        _replay_cases(session, run, policy.max_errors)
        announce(session, summary)
        self._shown = summary, run, policy.baseline
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._shown:
            show(terminalreporter, *self._shown, self._out)

    def _merge(self, config: pytest.Config, cleanup: ExitStack) -> tuple[Run, Policy]:
        settings = verdict_settings(read_options(config))
        shards = [Run.open(path) for path in self._paths]
        plan = merged_plan(shards)
        copy = next(filter(None, (open_copy(shard.path, shard.plan) for shard in shards)), None)
        baseline = choose_baseline(settings, copy, can_rescore=False)
        gates = GateTexts([*plan.flag_gates, *settings.flag_gates], [*plan.ini_gates, *settings.ini_gates])
        plan = _judged_anew(config, settings, plan, gates, baseline)
        policy = policy_of(plan, baseline, settings, lost_baseline=bool(plan.baseline) and not baseline)
        whole = merge(shards, plan, self._out, cleanup)
        if baseline:
            save_copy(baseline, plan, self._out)
        return whole, policy

    def _reopen(self, config: pytest.Config) -> tuple[Run, Policy]:
        settings = verdict_settings(read_options(config))
        run = Run.open(self._paths[0])
        plan = run.plan
        baseline = choose_baseline(settings, open_copy(run.path, plan), can_rescore=False)
        gates = updated_gates(GateTexts(plan.flag_gates, plan.ini_gates), settings, plan.benchmarks)
        if plan.shard and (gates.flags or gates.ini or baseline):
            raise InputError(f"{run.path} is one shard, to which no gate applies. Join them all with `cutscore merge`.")
        if plan.only and (settings.flag_gates or settings.baseline_is_flag):
            raise InputError(f"{run.path} was run with --eval-only, so no gate applies to it")
        if plan.only:
            gates, baseline = GateTexts((), ()), None
        if baseline and baseline.digest != plan.baseline and (stop := run.early_stop):
            kept = {text: passes for text, passes in stop.decisions.items() if not parse_gate(text).paired}
            run.early_stop = replace(stop, decisions=kept)
        run.plan = _judged_anew(config, settings, plan, gates, baseline)
        labels = labels_of(run, self._marks) if self._marks else ()
        policy = policy_of(
            run.plan,
            baseline,
            settings,
            labels=labels,
            lost_baseline=_had_baseline(plan) and not (baseline or settings.baseline),
        )
        if (self._out / PLAN_FILE).exists():
            raise InputError(f"{self._out} is a run folder, whose own verdict stays as it is. Choose another folder.")
        self._out.mkdir(parents=True, exist_ok=True)
        replaced = [text for text in (*plan.ini_gates, *plan.flag_gates) if text not in (*gates.ini, *gates.flags)]
        warnings = [f"the gates given now replace the run's own: {'; '.join(replaced)}"] if replaced else []
        return run, replace(policy, warnings=warnings)


def _judged_anew(
    config: pytest.Config, settings: VerdictSettings, plan: Plan, gates: GateTexts, baseline: Run | None
) -> Plan:
    """The plan with these gates and this baseline. A gate that the run failed for want of its benchmark fails again."""
    check_flags_apply(settings, plan.benchmarks, plan.left_out or ())
    missed = absent_benchmarks(plan.gates, None, plan.benchmarks).keys() - (plan.left_out or ())
    named = [
        text for text in (*plan.marker_gates, *gates.ini) if resolved(text, plan.benchmarks).benchmark not in missed
    ]
    if plan.left_out is None:  # the first releases did not record what a run left out
        settings = replace(settings, partial=True)
    excused = {*(plan.left_out or ()), *nameable_benchmarks(config)}
    if baseline and baseline.digest == plan.baseline and plan.left_out is not None:
        excused -= baseline.plan.benchmarks.keys() - plan.left_out  # the run itself could tell that these were gone
    absent = [name for name in left_out(named, baseline, plan.benchmarks, settings, excused) if name not in missed]
    if baseline and baseline.digest != plan.baseline:
        align_ids(baseline, plan)
        plan = replace(with_presumed_other_ids(plan, baseline.plan), baseline=baseline.digest)
    flags, ini = (list(dict.fromkeys(texts)) for texts in gates)
    return replace(plan, flag_gates=flags, ini_gates=ini, left_out=absent)


def _fail_uncovered_asserts(run: Run, policy: Policy) -> None:
    """The gate that answered for an ordinary test's failed asserts may have been replaced."""
    for name in [name for name, benchmark in run.plan.benchmarks.items() if benchmark.is_ordinary_test]:
        covered = covered_examples(run.plan, policy, name)
        for result in list(run.results_of(name)):
            if result.failed_assert and not (result.expected_failure or result.id in covered):
                run.results[result.key] = replace(result, failed=True)


def _had_baseline(plan: Plan) -> bool:
    """The first release recorded none, but for the gates that needed one."""
    return bool(plan.baseline) or any(compares_runs(text, plan.benchmarks) for text in plan.gates)


def _replay_cases(session: pytest.Session, run: Run, max_errors: int) -> None:
    session.testscollected = len(run.results)
    allowance = ErrorAllowance(max_errors)
    for name, benchmark in run.plan.benchmarks.items():
        for result in run.results_of(name):
            transcript = run.transcript(result.key)
            if result.error is None or result.error_kind is None:
                outcome: Outcome = "failed" if result.failed else "xfailed" if result.failed_assert else "passed"
                message = transcript.failure or (transcript.reason if result.failed_assert else None)
                emit_test(
                    session,
                    transcript.test,
                    outcome,
                    message,
                    properties=junit_properties(result.reward, transcript.reason),
                )
            elif result.error_kind == "request" and allowance.tolerates(result.key) and not result.failed:
                emit_test(session, transcript.test, "skipped", tolerated_message(result.error), when="setup")
            elif benchmark.is_ordinary_test:
                emit_test(session, transcript.test, "failed", f"the test has no score: {result.error}")
            else:
                message = error_message(result.error_kind, result.error)
                in_setup = result.error_kind == "request"
                emit_test(session, transcript.test, "failed", message, when="setup" if in_setup else "call")
