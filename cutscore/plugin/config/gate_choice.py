"""Which gates a run answers to. None may go missing unless the user said so."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import pytest

from cutscore import catalog
from cutscore.core.errors import InputError, suggest
from cutscore.plugin.config.options import NAMED_FLAG
from cutscore.plugin.config.verdict_settings import VerdictSettings
from cutscore.plugin.private import ini_path
from cutscore.runs.labels import Label
from cutscore.runs.records import Plan, PlannedBenchmark
from cutscore.runs.run import Run
from cutscore.verdict.gates import Gate, parse_gate
from cutscore.verdict.metric_kinds import Kind, kind_of
from cutscore.verdict.policy import Policy, checked_gates, unpairable_gates

Benchmarks = Mapping[str, PlannedBenchmark]


class GateTexts(NamedTuple):
    """A run's gates, by where they were given."""

    flags: Sequence[str]
    ini: Sequence[str]

    def where(self, keep: Callable[[str], bool]) -> "GateTexts":
        return GateTexts(list(filter(keep, self.flags)), list(filter(keep, self.ini)))


def updated_gates(kept: GateTexts, settings: VerdictSettings, benchmarks: Benchmarks) -> GateTexts:
    """Flags replace the gates that an earlier run had as flags, and an ini with gates for it replaces its ini's."""
    ini_applies = any(resolved(text, benchmarks).benchmark in benchmarks for text in settings.ini_gates)
    return GateTexts(settings.flag_gates or kept.flags, [*settings.ini_gates, *(() if ini_applies else kept.ini)])


def resolved(text: str, benchmarks: Collection[str]) -> Gate:
    """The gate, with a registered benchmark's alias turned into its name."""
    gate = parse_gate(text)
    if gate.benchmark in benchmarks:
        return gate
    return replace(gate, benchmark=catalog.registered_name(gate.benchmark) or gate.benchmark)


def compares_runs(text: str, benchmarks: Benchmarks) -> bool:
    """Whether the gate needs a baseline."""
    gate = resolved(text, benchmarks)
    return gate.compares_runs(benchmarks[gate.benchmark]) if gate.benchmark in benchmarks else gate.paired


def check_flags_apply(settings: VerdictSettings, benchmarks: Benchmarks, known: Collection[str]) -> None:
    """Refuse a flag's gate for a benchmark that the run lacks. `known` are other benchmarks that exist."""
    for text in settings.flag_gates:
        if (name := resolved(text, benchmarks).benchmark) not in benchmarks:
            raise InputError(f"gate {text!r}{why_absent(name, benchmarks, known)}")


def why_absent(name: str, selected: Collection[str], collected: Collection[str]) -> str:
    """The end of a sentence on a gate or argument whose benchmark is not in the run."""
    if name in collected or catalog.registered_name(name):
        running = f"this run has {', '.join(selected)}" if selected else "this run has no benchmark"
        return f" is for {name}, which is not selected; {running}"
    return f": there is no benchmark {name!r}. {suggest(name, {*selected, *collected, *catalog.registered()})}"


def absent_benchmarks(gates: Iterable[str], baseline: Run | None, benchmarks: Benchmarks) -> dict[str, str]:
    """The benchmarks that a gate or the baseline names and the run lacks, each with what names it."""
    named = dict.fromkeys(baseline.plan.benchmarks, f"the baseline {baseline.path}") if baseline else {}
    named |= {resolved(text, benchmarks).benchmark: f"the gate {text!r}" for text in gates}
    return {name: what for name, what in named.items() if name not in benchmarks}


def left_out(
    gates: Iterable[str],
    baseline: Run | None,
    benchmarks: Benchmarks,
    settings: VerdictSettings,
    excused: Collection[str],
) -> list[str]:
    """The benchmarks that a gate or the baseline names, and that the user chose not to run.

    One that is not `excused` may have been deleted, renamed or misspelt, so the run is refused. If only the ini's
    baseline names it, the run goes on and fails, since accepting that run is how a benchmark is dropped.
    """
    gated = absent_benchmarks(gates, None, benchmarks)
    absent = absent_benchmarks((), baseline, benchmarks) | gated
    for name, what in absent.items():
        if not (settings.partial or name in excused) and (name in gated or settings.baseline_is_flag):
            like = get_close_matches(name.casefold(), {*benchmarks, *excused, *catalog.registered()} - {name}, n=1)
            hint = f"Did you mean {like[0]!r}?" if like else "Was it deleted, renamed or skipped?"
            raise InputError(
                f"{what} names {name}, which this run did not collect. {hint} "
                "If it is left out on purpose, add --eval-partial."
            )
    return [name for name in absent if settings.partial or name in excused]


def nameable_benchmarks(config: pytest.Config) -> set[str]:
    """Those that `cutscore run` could be given too: the registered ones, and the tables beside its own."""
    here = config.invocation_params.dir
    folders = {here, config.rootpath, config.inipath.parent if config.inipath else here}
    folders |= {(here / Path(name).expanduser()).parent for name in config.getoption(NAMED_FLAG)}
    return {*catalog.registered(), *catalog.tables_in(filter(Path.is_dir, folders))}


def policy_of(
    plan: Plan,
    baseline: Run | None,
    settings: VerdictSettings,
    *,
    labels: Sequence[Label] = (),
    lost_baseline: bool = False,
) -> Policy:
    """What the plan's gates come to, checked against its benchmarks and the baseline.

    With `lost_baseline` the run had one that is not at hand. A baseline that cannot serve a gate is refused if it was
    given as a flag. Otherwise that gate fails, and the run goes on, so that it can be accepted as the next baseline.
    """
    gates = [resolved(text, plan.benchmarks) for text in plan.gates]
    is_unmade = bool(settings.baseline and not baseline and not lost_baseline)
    gates = checked_gates(plan, gates, baseline, expects_baseline=lost_baseline or is_unmade)
    unpairable, to_drop = {}, []
    if is_unmade:
        paired = [
            gate.text
            for gate in gates
            if gate.benchmark in plan.benchmarks and compares_runs(gate.text, plan.benchmarks)
        ]
        unpairable = dict.fromkeys(paired, "there is no baseline yet")
    elif baseline:
        mismatches = unpairable_gates(
            plan, gates, baseline, max_errors=settings.max_errors, min_paired=settings.min_paired
        )
        for text, (cause, remedy) in mismatches.items():
            if settings.baseline_is_flag:
                raise InputError(f"{baseline.path} cannot be the baseline of {text!r}: {cause}. {remedy}".rstrip())
            unpairable[text] = f"the baseline does not fit: {cause}"
        present = {*plan.benchmarks, *(plan.left_out or ()), *absent_benchmarks(plan.gates, None, plan.benchmarks)}
        to_drop = [name for name in baseline.plan.benchmarks if name not in present]
        for name in to_drop:
            advice = "If its test still exists, run it too, or add --eval-partial"
            unpairable[f"{name}.reward.no_drop"] = f"the baseline has {name}, and this run has not. {advice}"
    not_applied = {
        gate.text: "its benchmark was not selected" for gate in gates if gate.benchmark in (plan.left_out or ())
    }
    for gate in () if labels else gates:
        if gate.benchmark in plan.benchmarks and kind_of(plan.benchmarks[gate.benchmark], gate.metric) is Kind.LABELLED:
            not_applied[gate.text] = "it needs people's labels, which only `cutscore report --eval-labels` takes"
            if gate.text in settings.flag_gates:
                raise InputError(f"gate {gate.text!r}: {not_applied[gate.text]}")
    return Policy(
        gates=[gate for gate in gates if gate.text not in not_applied],
        not_applied=not_applied,
        labels=labels,
        baseline=baseline,
        max_errors=settings.max_errors,
        price=settings.price,
        unpairable=unpairable,
        accept_options=[*(f"--drop={name}" for name in to_drop), *_accept_destination(settings)],
    )


def _accept_destination(settings: VerdictSettings) -> list[str]:
    """By itself `accept` finds the baseline of the ini file that a bare `pytest` would read."""
    if not settings.baseline or settings.baseline == ini_path("eval_baseline", Path.cwd()):
        return []
    return [f"--out={os.path.relpath(settings.baseline)}"]
