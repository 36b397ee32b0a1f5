"""Whether a run may continue the one in a folder. It may add examples and rollouts, and change nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.runs.matching import differences
from cutscore.runs.records import CaseKey, Plan
from cutscore.runs.replies import replies_in
from cutscore.runs.run import read_plan


def resumed(plan: Plan, selected: Mapping[CaseKey, bool], path: Path) -> tuple[Plan, set[CaseKey]]:
    """The plan with what it takes over, and the cases that the folder has responses for.

    `selected` says of each selected case whether its test is sure to want a response.
    """
    earlier = read_plan(path)
    if difference := next(differences(plan, earlier), None):
        raise InputError(f"cannot resume {path}: {difference}. Use the same settings, or another --eval-out.")
    if plan.shard != earlier.shard:
        raise InputError(f"cannot resume {path}: the shard is {plan.shard} here and {earlier.shard} there")
    replies = replies_in(path)
    answered = set(filter(replies.answered, replies))
    # The verdict rests on this attempt's results, so those of a case that is left out would be lost to it.
    if lost := (set(earlier.cases()) - set(plan.cases())) | (answered - set(selected)):
        raise InputError(
            f"cannot resume {path}: this run would leave out {len(lost)} of its cases, such as {min(lost)}"
        )
    moved = bool(answered and plan.origin and earlier.origin and plan.origin != earlier.origin)
    # A case that is skipped or deselected is no reason to go on: it will never be asked.
    if moved and all(key in answered for key in earlier.cases() if selected.get(key)):
        what = "the function's file" if plan.model.startswith("python:") else "the server's address"
        raise InputError(
            f"cannot resume {path}: it is finished, and {what} has changed since, so its responses say nothing of "
            f"today's model. Use another --eval-out, or --eval-responses={path} to score them again."
        )
    return replace(plan, reused=len(answered), mixed=earlier.mixed or moved), answered
