"""Settles a run's gates and baseline, once its benchmarks are known."""

from collections.abc import Sequence
from dataclasses import replace

import pytest

from cutscore import catalog
from cutscore.core.errors import InputError
from cutscore.plugin.benchmark_code import BenchmarkCode
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.gate_choice import (
    absent_benchmarks,
    check_flags_apply,
    chosen_policy,
    left_out,
    nameable_benchmarks,
    resolved,
    why_absent,
    with_gates,
)
from cutscore.plugin.config.option_values import OptionValues
from cutscore.plugin.config.settings import Settings
from cutscore.runs.aligning import aligned
from cutscore.runs.baselines import open_copy, rescored
from cutscore.runs.records import GateRecord, Plan, PlannedExample, is_within
from cutscore.runs.run import Run
from cutscore.verdict.policy import Policy, compares_runs


def settle_gates(
    config: pytest.Config, settings: Settings, collected: CollectedCases, code: BenchmarkCode, plan: Plan
) -> tuple[Plan, Policy]:
    """The plan with its gates and baseline, and the policy by which it will be judged. Raises `InputError`."""
    options = settings.options
    if plan.only:
        given = [*collected.marker_gates, *options.ini_gate]
        return plan, Policy(not_applied=dict.fromkeys(given, "--eval-only gives no verdict"))
    if settings.baseline:
        settings = replace(settings, baseline=aligned(settings.baseline, plan))
    plan = with_gates(replace(plan, marker_gates=collected.marker_gates), _kept_gates(settings, plan), options)
    expects_baseline = bool(options.baseline or (settings.resumed and settings.resumed.expects_baseline))
    plan = replace(plan, left_out=_left_out(config, settings, collected, plan), expects_baseline=expects_baseline)
    if collected.may_lack_benchmarks:  # no choice of the user's kept those out, so a later `report` excuses none
        plan = replace(plan, partial=False)
    if settings.baseline:
        return _against(settings.baseline, plan, options, collected, code)
    if settings.source.earlier and not expects_baseline:
        return _renewing(plan, settings, collected, code)
    return plan, chosen_policy(plan, None, options)


def _against(
    baseline: Run, plan: Plan, options: OptionValues, collected: CollectedCases, code: BenchmarkCode
) -> tuple[Plan, Policy]:
    benchmarks = dict(plan.benchmarks)
    for name in plan.benchmarks.keys() & baseline.plan.benchmarks.keys():
        planned = {example.id for example in benchmarks[name].examples}
        if absent := [each for each in baseline.plan.benchmarks[name].examples if each.id not in planned]:
            benchmarks[name] = replace(
                benchmarks[name],
                other_ids=code.existing(name, [each.id for each in absent]),
                why_part=benchmarks[name].why_part or _why_part(absent, collected.unopened),
            )
    baseline, moved_by_user, news = rescored(baseline, plan, code.scores, collected.with_fixtures)
    plan = replace(
        plan,
        benchmarks=benchmarks,
        expects_baseline=True,
        baseline=baseline.digest,
        versus_baseline=baseline.digest if any(each.versus for each in benchmarks.values()) else None,
        warnings=[*plan.warnings, *news],
    )
    return plan, chosen_policy(plan, baseline, options, moved_by_user=moved_by_user)


def _why_part(absent: Sequence[PlannedExample], unopened: Sequence[str]) -> str | None:
    """Only the baseline may know that a file which was left out, or skipped, has tests of the benchmark."""
    functions = {example.test.function for example in absent if example.test}
    missing = (node_id for node_id in unopened if any(is_within(function, node_id) for function in functions))
    return next((f"{node_id} was not collected" for node_id in missing), None)


def _renewing(plan: Plan, settings: Settings, collected: CollectedCases, code: BenchmarkCode) -> tuple[Plan, Policy]:
    """For a run that takes another's responses, and names no baseline. It keeps that run's, if that still fits.

    Responses that failed against a baseline must fail again. But scoring them again is also how a baseline is renewed,
    and that must not depend on the one before it.
    """
    options, source = settings.options, settings.source
    assert source.folder
    assert source.earlier
    if copy := open_copy(source.folder, source.earlier):
        copy = aligned(copy, plan)
        left = [*plan.left_out, *(name for name in copy.plan.benchmarks if name not in plan.benchmarks)]
        any_overlap = options.model_copy(update={"min_paired": 0})
        paired, policy = _against(copy, replace(plan, left_out=left), any_overlap, collected, code)
        if not policy.unpairable:
            return paired, policy
    asked_for = options.gate if source.model else [*options.gate, *options.ini_gate]
    kept = [text for text in (*plan.ini_gates, *plan.flag_gates) if text not in asked_for]
    set_aside = [text for text in kept if compares_runs(resolved(text, plan.benchmarks), plan)]
    plan = replace(
        plan,
        flag_gates=[text for text in plan.flag_gates if text not in set_aside],
        ini_gates=[text for text in plan.ini_gates if text not in set_aside],
    )
    if source.earlier.expects_baseline and not set_aside:  # the gates that the baseline brought by itself
        set_aside = [f"{name}.reward.no_drop" for name in plan.benchmarks]
    policy = chosen_policy(plan, None, options)
    not_applied = dict.fromkeys(set_aside, "this run renews another's scores, and has no baseline")
    return plan, replace(policy, not_applied={**policy.not_applied, **not_applied})


def _kept_gates(settings: Settings, plan: Plan) -> GateRecord:
    """The gates of the run that this one resumes, or whose responses it reuses, for the benchmarks that it has too."""
    earlier = settings.resumed or settings.source.earlier or GateRecord()

    def applying(gates: Sequence[str]) -> list[str]:
        return [text for text in gates if resolved(text, plan.benchmarks).benchmark in plan.benchmarks]

    return GateRecord(flag_gates=applying(earlier.flag_gates), ini_gates=applying(earlier.ini_gates))


def _left_out(config: pytest.Config, settings: Settings, collected: CollectedCases, plan: Plan) -> list[str]:
    """The benchmarks that are named by a gate or the baseline, and that the user chose not to run."""
    options, benchmarks = settings.options, collected.benchmarks
    if collected.unopened_marked_file and not plan.partial:
        raise InputError(
            f"{collected.unopened_marked_file} has a marked test, and was skipped or left out by --lf. "
            "If it is left out on purpose, add --eval-partial."
        )
    if collected.may_lack_benchmarks:  # their gates stay, and fail
        return []
    suites = {suite.name for suite in settings.cases.suites}
    for name, what in absent_benchmarks(plan.gates, settings.baseline, benchmarks).items():
        if name in collected.needing_model and not plan.partial:
            raise InputError(f"{what} names {name}, which needs a model. Give --eval-model, or add --eval-partial.")
        if name in suites and not (name in collected.names or plan.partial or settings.cases.named):
            raise InputError(f"{what} names the suite {name}, which did not run. Run it too, or add --eval-partial.")
    check_flags_apply(options, benchmarks, collected.names)
    excused = set(collected.names)
    if settings.cases.named:
        excused |= {*nameable_benchmarks(config), *suites}
    names = left_out(plan, settings.baseline, options, excused)
    if not plan.partial:
        _check_ini_arguments(config, collected)
    if options.baseline_is_flag and not benchmarks:
        raise InputError("--eval-baseline has nothing to check: no benchmark is selected")
    return names


def _check_ini_arguments(config: pytest.Config, collected: CollectedCases) -> None:
    for name, argument in collected.unused_arguments.items():
        if not (
            name in (*collected.names, *collected.needing_model)
            or catalog.registered_name(name)
            or name in nameable_benchmarks(config)
        ):
            cause = why_absent(name, collected.benchmarks, collected.names)
            raise InputError(f"the argument {argument}{cause} If it is left out on purpose, add --eval-partial.")
