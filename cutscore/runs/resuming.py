"""Whether a run may go on from earlier responses. Resuming may add examples and rollouts, and change nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.runs.journal import Journal
from cutscore.runs.matching import differences
from cutscore.runs.records import CaseKey, Plan
from cutscore.runs.replies import replies_in
from cutscore.runs.run import read_ending, read_plan


def resumed(plan: Plan, selected: Mapping[CaseKey, bool], path: Path) -> tuple[Plan, set[CaseKey]]:
    """The plan with what it takes over, and the cases that the folder has responses for.

    `selected` says of each selected case whether its test is sure to want a response.
    """
    earlier = read_plan(path)
    if difference := next(differences(plan, earlier), None):
        raise InputError(f"cannot resume {path}: {difference}. Use the same settings, or another --eval-out.")
    if plan.shard != earlier.shard:
        raise InputError(f"cannot resume {path}: the shard is {plan.shard} here and {earlier.shard} there")
    if None not in (plan.stop_seed, earlier.stop_seed) and plan.stop_seed != earlier.stop_seed:
        raise InputError(f"cannot resume {path}: its --eval-stop-seed is {earlier.stop_seed}, and the order is kept")
    replies = replies_in(path)
    answered = set(filter(replies.answered, replies))
    # The verdict rests on this attempt's results, so those of a case that is left out would be lost to it.
    if lost := (set(earlier.cases()) - set(plan.cases())) | (answered - set(selected)):
        raise InputError(
            f"cannot resume {path}: this run would leave out {len(lost)} of its cases, such as {min(lost)}"
        )
    # A case that is skipped or deselected is no reason to go on: it will never be asked.
    needed = {key for key in earlier.cases() if selected.get(key)}
    if plan.stop_seed is not None and read_ending(path).early_stop:  # it would stop at the same place
        needed = answered
    begun = bool(answered or (isinstance(replies, Journal) and replies.episodes))
    mixed = begun and is_mixed(plan, earlier, path, finished=needed <= answered)
    stop_seed = earlier.stop_seed if plan.stop_seed is None else plan.stop_seed
    return replace(plan, mixed=plan.mixed or mixed, stop_seed=stop_seed), answered


def is_mixed(plan: Plan, earlier: Plan, path: Path, *, finished: bool) -> bool:
    """Whether the model has moved since some responses. Refuses to pass a moved model on a finished run's."""
    moved = bool(plan.origin and earlier.origin and plan.origin != earlier.origin)
    if moved and finished:
        what = "the function's file" if plan.model.startswith("python:") else "the server's address"
        raise InputError(
            f"cannot go on from {path}: it is finished, and {what} has changed since, so its responses say nothing of "
            f"today's model. Ask afresh into another folder, or score them again with --eval-responses={path} alone."
        )
    return moved or earlier.mixed
