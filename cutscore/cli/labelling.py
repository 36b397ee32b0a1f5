"""`cutscore label`."""

from pathlib import Path

from cutscore.cli.label_sheet import write_sheet
from cutscore.core.errors import InputError
from cutscore.core.escaping import printable, shell_command
from cutscore.runs.labels import items_of, shuffled_cases
from cutscore.runs.run import Run


def label(path: Path, count: int, seed: int, sheet: Path) -> None:
    """Draws `count` of a run's judged examples, and writes the sheet in which people label them."""
    if count < 1:
        raise InputError("-n must be at least 1")
    run = Run.open(path)
    # A sheet drawn from a part would later be taken for a sample of the whole.
    if run.plan.shard:
        raise InputError(f"{path} is one shard. Join the shards with `cutscore merge`, and label the whole.")
    if run.faults:
        raise InputError(f"{path} is not whole ({run.faults[0]}). Finish it with --eval-resume.")
    if not (cases := shuffled_cases(run, seed)):
        raise InputError(f"{path} has no judged case; that takes --eval-judge, and a criterion that is not `versus`")
    items = [item for case in cases[:count] for item in items_of(run, *case, seed)]
    write_sheet(sheet, items)
    command = shell_command(["cutscore", "report", str(path), f"--eval-labels={sheet}"])
    has_scales = any(item.criterion in run.plan.benchmarks[item.benchmark].scales for item in items)
    labels = "yes or no, or with the number that the question asks for" if has_scales else "yes or no"
    print(
        printable(
            f"Wrote {sheet}: {len(items):,} rows, on {len(cases[:count]):,} of {len(cases):,} judged examples.\n"
            f"Fill in its column label with {labels}, from the top and skipping no row. Then run:\n"
            f"  {command}"
        )
    )
