"""Whether a run may continue the one in a folder. It may add examples and rollouts, and change nothing else."""

from collections.abc import Set
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.runs.journal import Journal
from cutscore.runs.matching import differences
from cutscore.runs.records import CaseKey, Plan
from cutscore.runs.run import RESPONSES_FILE, read_plan


def resumable_cases(plan: Plan, selected: Set[CaseKey], path: Path) -> set[CaseKey]:
    """The cases that the folder has responses for."""
    earlier = read_plan(path)
    if difference := next(differences(plan, earlier), None):
        raise InputError(f"cannot resume {path}: {difference}. Use the same settings, or another --eval-out.")
    if plan.shard != earlier.shard:
        raise InputError(f"cannot resume {path}: the shard is {plan.shard} here and {earlier.shard} there")
    journal = Journal(path / RESPONSES_FILE) if (path / RESPONSES_FILE).exists() else None
    answered = set(filter(journal.answered, journal)) if journal else set()
    # Results are written again from the start, so those of a case that is left out would be lost.
    if lost := (set(earlier.cases()) - set(plan.cases())) | (answered - selected):
        raise InputError(
            f"cannot resume {path}: this run would leave out {len(lost)} of its cases, such as {min(lost)}"
        )
    return answered
