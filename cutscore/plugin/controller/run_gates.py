"""Settles a run's gates and baseline, once its benchmarks are known."""

from contextlib import suppress
from dataclasses import replace

import pytest

from cutscore import catalog
from cutscore.core.errors import InputError
from cutscore.plugin.benchmark_code import BenchmarkCode
from cutscore.plugin.cases.parameters import CollectedCases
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
    why_absent,
)
from cutscore.plugin.config.settings import Settings
from cutscore.runs.baselines import align_ids, open_copy, rescore
from cutscore.runs.records import Plan
from cutscore.runs.run import Run
from cutscore.verdict.policy import Policy


def with_gates(
    config: pytest.Config, settings: Settings, collected: CollectedCases, code: BenchmarkCode, plan: Plan
) -> tuple[Plan, Policy]:
    """The plan with its gates and baseline, and the policy by which it will be judged. Raises `InputError`."""
    verdict, source = settings.verdict, settings.source
    if plan.only:
        given = [*collected.marker_gates, *verdict.ini_gates]
        return plan, Policy(not_applied=dict.fromkeys(given, "--eval-only gives no verdict"))
    gates = updated_gates(_kept_gates(settings, plan), verdict, plan.benchmarks)
    plan = replace(
        plan,
        marker_gates=collected.marker_gates,
        flag_gates=gates.flags,
        ini_gates=gates.ini,
        left_out=_left_out(config, settings, collected, gates),
    )
    if settings.baseline:
        return _paired(plan, settings.baseline, settings, collected, code)
    if verdict.baseline or not (source.folder and source.earlier):
        policy = policy_of(plan, None, verdict)
        # With no baseline to keep, the gates that it would have brought are kept, and so fail in a later `report` too.
        brought = [text for text in policy.unpairable if text not in plan.gates]
        return replace(plan, ini_gates=[*plan.ini_gates, *brought]), policy

    # Responses that failed against a baseline fail again. But scoring them again is also how a baseline is renewed,
    # and that must not depend on the one before it.
    with suppress(InputError):
        if copy := open_copy(source.folder, source.earlier):
            absent = [name for name in copy.plan.benchmarks if name not in plan.benchmarks]
            lenient = replace(settings, verdict=replace(verdict, min_paired=0, baseline_is_flag=True))
            renewed = replace(plan, left_out=[*(plan.left_out or ()), *absent])
            return _paired(renewed, copy, lenient, collected, code)
    asked_for = verdict.flag_gates if source.model else [*verdict.flag_gates, *verdict.ini_gates]
    usable = gates.where(lambda text: text in asked_for or not compares_runs(text, plan.benchmarks))
    set_aside = [text for text in (*gates.ini, *gates.flags) if text not in (*usable.ini, *usable.flags)]
    if source.earlier.baseline and not set_aside:  # the gates that the baseline brought by itself
        set_aside = [f"{name}.reward.no_drop" for name in plan.benchmarks]
    plan = replace(plan, flag_gates=usable.flags, ini_gates=usable.ini)
    policy = policy_of(plan, None, verdict)
    not_applied = dict.fromkeys(set_aside, "this run renews another's scores, and has no baseline")
    return plan, replace(policy, not_applied={**policy.not_applied, **not_applied})


def _kept_gates(settings: Settings, plan: Plan) -> GateTexts:
    """The gates of the run that this one resumes, or whose responses it reuses."""
    earlier = settings.resumed or settings.source.earlier
    gates = GateTexts(earlier.flag_gates, earlier.ini_gates) if earlier else GateTexts((), ())
    return gates.where(lambda text: resolved(text, plan.benchmarks).benchmark in plan.benchmarks)


def _left_out(config: pytest.Config, settings: Settings, collected: CollectedCases, gates: GateTexts) -> list[str]:
    """The benchmarks that are named by a gate or the baseline, and that the user chose not to run."""
    verdict, benchmarks = settings.verdict, collected.benchmarks
    if collected.unopened_gated_file and not verdict.partial:
        raise InputError(
            f"{collected.unopened_gated_file} has a gated test or imports one, and was skipped or left out by --lf. "
            "If it is left out on purpose, add --eval-partial."
        )
    if collected.may_lack_benchmarks:  # their gates stay, and fail
        return []
    absent = absent_benchmarks([*collected.marker_gates, *gates.ini], settings.baseline, benchmarks)
    for name, what in (absent | absent_benchmarks(gates.flags, None, benchmarks)).items():
        if name in collected.needing_model and not (verdict.partial and name in absent):
            raise InputError(f"{what} names {name}, which needs a model. Give --eval-model, or add --eval-partial.")
    check_flags_apply(verdict, benchmarks, collected.names)
    excused = {*collected.names, *(nameable_benchmarks(config) if settings.cases.named else ())}
    names = left_out([*collected.marker_gates, *gates.ini], settings.baseline, benchmarks, verdict, excused)
    if not verdict.partial:
        _check_ini_arguments(config, collected)
        if not (collected.names or settings.cases.has_responses):
            raise InputError(
                "--cutscore has no test to score. Mark one with @pytest.mark.cutscore, or give a benchmark its "
                "model with --eval-model."
            )
    if verdict.baseline_is_flag and not benchmarks:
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


def _paired(
    plan: Plan, baseline: Run, settings: Settings, collected: CollectedCases, code: BenchmarkCode
) -> tuple[Plan, Policy]:
    align_ids(baseline, plan)
    benchmarks = dict(plan.benchmarks)
    for name in plan.benchmarks.keys() & baseline.plan.benchmarks.keys():
        planned = {example.id for example in benchmarks[name].examples}
        if absent := [each.id for each in baseline.plan.benchmarks[name].examples if each.id not in planned]:
            benchmarks[name] = replace(benchmarks[name], other_ids=code.existing(name, absent))
    shown = baseline.digest if any(benchmark.versus for benchmark in benchmarks.values()) else None
    plan = replace(plan, benchmarks=benchmarks, baseline=baseline.digest, versus_baseline=shown)
    if news := rescore(baseline, plan, code.scores, collected.with_fixtures):
        plan = replace(plan, warnings=[*plan.warnings, news])
    return plan, policy_of(plan, baseline, settings.verdict)
