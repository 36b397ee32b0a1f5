"""Whether a run may go on from earlier responses. Resuming may add examples and rollouts, and change nothing else."""

from collections.abc import Collection
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.runs.journal import Journal
from cutscore.runs.matching import obstacles_to_resuming
from cutscore.runs.records import CaseKey, Plan
from cutscore.runs.replies import replies_in
from cutscore.runs.run import read_plan


def answered_before(plan: Plan, selected: Collection[CaseKey], path: Path) -> set[CaseKey]:
    """The cases for which the folder has responses. Raises `InputError` if the plan may not go on from them."""
    earlier = read_plan(path)
    if difference := next(obstacles_to_resuming(plan, earlier), None):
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
    if answered or (isinstance(replies, Journal) and replies.episodes):
        check_same_model(plan, earlier, path)
    return answered


def check_same_model(plan: Plan, earlier: Plan, path: Path) -> None:
    """Refuse to let the responses in `path` stand for a function's new code, or for another server."""
    if plan.fingerprint != earlier.fingerprint:
        cause = "the function's code, or a module that it imports, is not what that run recorded"
    elif plan.origin and earlier.origin and plan.origin != earlier.origin:
        cause = "the server's address has changed"
    else:
        return
    raise InputError(
        f"cannot go on from {path}: {cause}, so its responses say nothing of today's model. "
        f"Ask afresh into another folder, or score them again with --eval-responses={path} alone."
    )
