"""`cutscore show`."""

from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.escaping import printable
from cutscore.reports.examples import ranked_examples
from cutscore.reports.files import recorded_summary
from cutscore.reports.terminal.case import case_lines
from cutscore.reports.terminal.summary import terminal_lines
from cutscore.runs.baselines import open_copy
from cutscore.runs.run import HTML_FILE, SUMMARY_FILE, Run


def show(path: Path, id_: str | None, *, verbose: bool) -> None:
    run = Run.open(path)
    baseline = open_copy(path, run.plan)
    if id_ is not None:
        print(*(line.text for line in case_lines(run, baseline, id_)), sep="\n", end="")
        return
    if not (run.faults or (path / SUMMARY_FILE).exists()):
        raise InputError(f"{path} has no {SUMMARY_FILE}, so its verdict is unknown. `cutscore report` gives a new one.")
    summary = recorded_summary(run, baseline)
    for line in terminal_lines(
        summary, run, baseline, ranked_examples(summary, run, baseline), str(path), verbose=verbose
    ):
        print(line.text)
    if (path / HTML_FILE).exists():
        print(printable(f"report: {path / HTML_FILE}"))
