"""Joins shards into the run that they were cut from."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.runs.matching import obstacles_to_merging
from cutscore.runs.recording import Recording, claim
from cutscore.runs.records import Plan
from cutscore.runs.replies import replies_in
from cutscore.runs.run import Run


def merged_plan(shards: Sequence[Run]) -> Plan:
    """The whole run's plan. Refuses gaps, overlaps and differing settings."""
    first = shards[0]
    for run in shards:
        if run.plan.shard is None:
            raise InputError(f"{run.path} is a whole run, not a shard; shards come from --eval-shard=I/N")
        if difference := next(obstacles_to_merging(run.plan, first.plan), None):
            raise InputError(f"{run.path} cannot be merged with {first.path}: {difference}")
    if len({run.plan.baseline for run in shards} - {None}) > 1:
        raise InputError("the shards were run against different baselines")
    assert first.plan.shard
    count = first.plan.shard.count
    given = Counter(str(run.plan.shard) for run in shards)
    if repeated := [shard for shard, times in given.items() if times > 1]:
        raise InputError(f"shard {repeated[0]} is given more than once")
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if f"{index}/{count}" not in given]:
        raise InputError(f"missing shards: {', '.join(missing)}")
    for run in shards:
        if gap := [key for key in run.plan.cases() if key not in run.results]:
            raise InputError(
                f"{run.path} lacks results for {len(gap)} of its cases, such as {gap[0]}. Finish it with --eval-resume."
            )
    warnings = dict.fromkeys(warning for run in shards for warning in run.plan.warnings)
    plans = [run.plan for run in shards]
    return replace(
        first.plan,
        shard=None,
        marker_gates=list(dict.fromkeys(gate for plan in plans for gate in plan.marker_gates)),
        flag_gates=list(dict.fromkeys(gate for plan in plans for gate in plan.flag_gates)),
        ini_gates=list(dict.fromkeys(gate for plan in plans for gate in plan.ini_gates)),
        warnings=list(warnings),
        skipped=sorted(key for plan in plans for key in plan.skipped),
        origin=None,  # each shard may have had a server of its own
        reused=sum(plan.reused for plan in plans),
        expects_baseline=any(plan.expects_baseline for plan in plans),
        baseline=next((plan.baseline for plan in plans if plan.baseline), None),
    )


def merge(shards: Sequence[Run], plan: Plan, path: Path, cleanup: ExitStack) -> Run:
    """Write the shards' replies and results into one new run folder."""
    sources = [replies_in(run.path) for run in shards]
    claim(path, cleanup, resume=False)
    whole = Recording(path, plan, cleanup)
    for run, replies in zip(shards, sources, strict=True):
        for reply in replies.history():
            whole.journal.add(reply)
        for key, result in run.results.items():
            transcript = run.transcript(key)
            whole.add(result, transcript)
            for name in transcript.pictures:
                if content := run.picture(name):
                    whole.add_picture(name, content)
    whole.finish([f"shard {run.plan.shard}: {fault}" for run in shards for fault in run.faults])
    return whole
