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
    absent_benchmarks,
    check_flags_apply,
    choose_baseline,
    chosen_policy,
    left_out,
    nameable_benchmarks,
    with_gates,
)
from cutscore.plugin.config.option_values import OptionValues, as_usage_error, project_folder, read_options
from cutscore.plugin.controller.announcing import Outcome, Reported, announce, emit_test, judge_and_report, show
from cutscore.plugin.pytest_patches import outlive_reader
from cutscore.runs.aligning import aligned
from cutscore.runs.allowance import ErrorAllowance
from cutscore.runs.baselines import open_copy, save_copy
from cutscore.runs.labels import Label, Mark, labels_of
from cutscore.runs.latest import note_latest
from cutscore.runs.matching import with_examples_beyond_limit
from cutscore.runs.merging import merge, merged_plan
from cutscore.runs.records import Plan
from cutscore.runs.run import PLAN_FILE, Run
from cutscore.verdict.covered_asserts import with_failures
from cutscore.verdict.early_stop import without_paired_decisions
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import Summary


class Replay:
    """The plugin of that session. It writes its reports, or the merged run, to `out`."""

    replaces_cutscore = True

    def __init__(self, runs: Sequence[Path], out: Path, *, merging: bool, marks: Sequence[Mark] = ()) -> None:
        self._paths, self._out, self._merging, self._marks = runs, out, merging, marks
        self._reported: Reported | None = None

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
            self._reported = judge_and_report(run, policy, self._out)
        _replay_cases(session, run, self._reported.summary, policy.max_errors)
        announce(session, self._reported.summary)
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._reported:
            show(terminalreporter, self._reported)

    def _merge(self, config: pytest.Config, cleanup: ExitStack) -> tuple[Run, Policy]:
        options = read_options(config)
        shards = [Run.open(path) for path in self._paths]
        own = merged_plan(shards)
        copy = next(filter(None, (open_copy(shard.path, shard.plan) for shard in shards)), None)
        baseline = choose_baseline(options, copy, can_rescore=False)
        plan = replace(
            own,
            flag_gates=list(dict.fromkeys([*own.flag_gates, *options.gate])),
            ini_gates=list(dict.fromkeys([*own.ini_gates, *options.ini_gate])),
            partial=own.partial or options.partial,
        )
        plan, policy = _judged_anew(config, options, own, plan, baseline)
        whole = merge([with_failures(shard, plan, policy) for shard in shards], plan, self._out, cleanup)
        note_latest(project_folder(config), self._out)
        if policy.baseline:
            save_copy(policy.baseline, plan, self._out)
        return whole, policy

    def _reopen(self, config: pytest.Config) -> tuple[Run, Policy]:
        options = read_options(config)
        run = Run.open(self._paths[0])
        own = run.plan
        baseline = choose_baseline(options, open_copy(run.path, own), can_rescore=False)
        plan = with_gates(own, own, options)
        if plan.shard and (plan.flag_gates or plan.ini_gates or baseline):
            raise InputError(f"{run.path} is one shard, to which no gate applies. Join them all with `cutscore merge`.")
        if plan.only and (options.gate or options.baseline_is_flag):
            raise InputError(f"{run.path} was run with --eval-only, so no gate applies to it")
        if (self._out / PLAN_FILE).exists():
            raise InputError(f"{self._out} is a run folder, whose own verdict stays as it is. Choose another folder.")
        policy = Policy(max_errors=options.max_errors, price=options.price)
        if not plan.only:
            labels = labels_of(run, self._marks) if self._marks else ()
            plan, policy = _judged_anew(config, options, own, plan, baseline, labels)
            run = with_failures(run.with_plan(plan), plan, policy)
        if plan.baseline != own.baseline:
            run.early_stop = without_paired_decisions(run.early_stop)
        self._out.mkdir(parents=True, exist_ok=True)
        if replaced := [text for text in own.gates if text not in plan.gates]:
            policy = replace(policy, warnings=[f"the gates given now replace the run's own: {'; '.join(replaced)}"])
        return run, policy


def _judged_anew(
    config: pytest.Config,
    options: OptionValues,
    own: Plan,
    plan: Plan,
    baseline: Run | None,
    labels: Sequence[Label] = (),
) -> tuple[Plan, Policy]:
    """The plan against this baseline, and its policy. `own` is the plan as the run had it, with the run's own gates."""
    check_flags_apply(options, plan.benchmarks, own.left_out)
    # A gate that the run failed for want of its benchmark fails again.
    missed = absent_benchmarks(own.gates, None, own.benchmarks).keys() - own.left_out
    excused = {*own.left_out, *missed, *nameable_benchmarks(config)}
    if baseline and baseline.digest == plan.baseline:
        excused -= baseline.plan.benchmarks.keys() - {*own.left_out, *missed}  # the run knew that these were gone
    elif baseline:
        baseline = aligned(baseline, plan)
        plan = replace(with_examples_beyond_limit(plan, baseline.plan), baseline=baseline.digest)
    plan = replace(
        plan,
        left_out=[name for name in left_out(plan, baseline, options, excused) if name not in missed],
        expects_baseline=plan.expects_baseline or bool(options.baseline),
    )
    return plan, chosen_policy(plan, baseline, options, labels=labels)


def _replay_cases(session: pytest.Session, run: Run, summary: Summary, max_errors: int) -> None:
    session.testscollected = len(run.results)
    allowance = ErrorAllowance(max_errors)
    blamed = {
        (parse_gate(each.gate).benchmark, id_) for each in summary.gates if not each.passed for id_ in each.examples
    }
    for name, benchmark in run.plan.benchmarks.items():
        broken = {
            id_ for id_ in summary.benchmarks[name].broken if benchmark.is_ordinary_test and (name, id_) in blamed
        }
        for result in run.results_of(name):
            transcript = run.transcript(result.key)
            if result.error is None or result.error_kind is None:
                fails = result.failed or result.id in broken
                outcome: Outcome = "failed" if fails else "xfailed" if result.failed_assert else "passed"
                message = transcript.failure or transcript.reason or "broken" if outcome != "passed" else None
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
