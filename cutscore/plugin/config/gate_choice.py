"""Which gates and baseline a run answers to. None may go missing unless the user said so."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import pytest

from cutscore import catalog
from cutscore.core.errors import InputError, suggest
from cutscore.plugin.config.option_values import OptionValues, project_folder
from cutscore.plugin.config.options import NAMED_FLAG
from cutscore.plugin.private import ini_path
from cutscore.runs.accepted import open_baseline
from cutscore.runs.labels import Label
from cutscore.runs.records import GateRecord, Plan, PlannedBenchmark
from cutscore.runs.run import Run
from cutscore.verdict.gates import Gate, parse_gate
from cutscore.verdict.policy import Policy, policy_of

Benchmarks = Mapping[str, PlannedBenchmark]


def choose_baseline(options: OptionValues, copy: Run | None, *, can_rescore: bool) -> Run | None:
    """The flag's baseline, or else the `copy` that the run kept of its own, or else the ini's if it exists yet.

    The original of a copy has more examples, but may have to be scored again, which takes the benchmarks' code.
    """
    path = options.baseline
    is_made = path and path.exists() and (path.is_file() or any(path.iterdir()))
    if not path or not (is_made or options.baseline_is_flag):
        return copy
    named = open_baseline(path)
    if copy and copy.digest == named.digest:
        return named if can_rescore else copy
    return named if options.baseline_is_flag or not copy else copy


def with_gates(plan: Plan, kept: GateRecord, options: OptionValues) -> Plan:
    """The plan with the flags' and the ini file's gates, and with those that it keeps of an earlier run's.

    Flags replace the gates that the earlier run had as flags, and an ini file with gates for it replaces its ini's.
    """
    ini_applies = any(resolved(text, plan.benchmarks).benchmark in plan.benchmarks for text in options.ini_gate)
    return replace(
        plan,
        flag_gates=options.gate or kept.flag_gates,
        ini_gates=options.ini_gate if ini_applies else list(dict.fromkeys([*options.ini_gate, *kept.ini_gates])),
        partial=options.partial or plan.partial,
    )


def resolved(text: str, benchmarks: Collection[str]) -> Gate:
    """The gate, with a registered benchmark's alias turned into its name."""
    gate = parse_gate(text)
    if gate.benchmark in benchmarks:
        return gate
    return replace(gate, benchmark=catalog.registered_name(gate.benchmark) or gate.benchmark)


def check_flags_apply(options: OptionValues, benchmarks: Benchmarks, known: Collection[str]) -> None:
    """Refuse a flag's gate for a benchmark that the run lacks. `known` are other benchmarks that exist."""
    for text in options.gate:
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


def left_out(plan: Plan, baseline: Run | None, options: OptionValues, excused: Collection[str]) -> list[str]:
    """The benchmarks that a gate or the baseline names, and that the user chose not to run.

    One that is not `excused` may have been deleted, renamed or misspelt, so the run is refused. If only the ini's
    baseline names it, the run goes on and fails, since accepting that run is how a benchmark is dropped.
    """
    gated = absent_benchmarks(plan.gates, None, plan.benchmarks)
    absent = absent_benchmarks(plan.gates, baseline, plan.benchmarks)
    chosen = [name for name in absent if plan.partial or name in excused]
    for name, what in absent.items():
        if name not in chosen and (name in gated or options.baseline_is_flag):
            like = get_close_matches(name.casefold(), {*plan.benchmarks, *excused, *catalog.registered()} - {name}, n=1)
            hint = f"Did you mean {like[0]!r}?" if like else "Was it deleted, renamed or skipped?"
            raise InputError(
                f"{what} names {name}, which this run did not collect. {hint} "
                "If it is left out on purpose, add --eval-partial."
            )
    return chosen


def nameable_benchmarks(config: pytest.Config) -> set[str]:
    """The benchmarks that `cutscore run` could be given too: the registered ones, and the tables beside its own."""
    here = config.invocation_params.dir
    folders = {here, config.rootpath, project_folder(config)}
    folders |= {(here / Path(name).expanduser()).parent for name in config.getoption(NAMED_FLAG)}
    return {*catalog.registered(), *catalog.tables_in(filter(Path.is_dir, folders))}


def chosen_policy(
    plan: Plan,
    baseline: Run | None,
    options: OptionValues,
    *,
    labels: Sequence[Label] = (),
    moved_by_user: Mapping[str, str] = {},
) -> Policy:
    """The policy for the plan's gates under the user's options. A baseline that a flag names must fit."""
    policy = policy_of(
        plan,
        [resolved(text, plan.benchmarks) for text in plan.gates],
        baseline,
        max_errors=options.max_errors,
        min_paired=options.min_paired,
        labels=labels,
        moved_by_user=moved_by_user,
    )
    if options.baseline_is_flag and policy.unpairable:
        text, (cause, remedy) = next(iter(policy.unpairable.items()))
        raise InputError(f"{options.baseline} cannot be the baseline of {text!r}: {cause}. {remedy}".rstrip())
    return replace(policy, price=options.price, accept_options=[*policy.accept_options, *_accept_destination(options)])


def _accept_destination(options: OptionValues) -> list[str]:
    """The option that tells `accept` where the baseline goes, unless it finds that in the ini file by itself."""
    if not options.baseline or options.baseline == ini_path("eval_baseline", Path.cwd()):
        return []
    return [f"--out={os.path.relpath(options.baseline)}"]
