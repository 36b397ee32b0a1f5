"""`cutscore compare`."""

from collections.abc import Sequence
from pathlib import Path

from cutscore.reports.comparison import comparison_lines, render_comparison_html
from cutscore.runs.recording import new_folder_in, write_whole
from cutscore.runs.run import HTML_FILE, PLAN_FILE, Run
from cutscore.verdict.policy import Policy
from cutscore.verdict.verdict import verdict_of

_PAGE = "comparison.html"


def compare(paths: Sequence[Path], out: Path | None) -> None:
    # A wildcard such as eval-runs/* also finds what `compare` and `report` wrote there.
    paths = [path for path in paths if not _holds_only_reports(path)] or paths
    names = [path.resolve().name for path in paths]
    labels = names if len(set(names)) == len(names) else list(map(str, paths))
    runs = [Run.open(path) for path in paths]
    compared = [(label, verdict_of(run, Policy()), run) for label, run in zip(labels, runs, strict=True)]
    for line in comparison_lines(compared):
        print(line.text)
    page = (out or new_folder_in(Path("eval-runs"))) / _PAGE
    page.parent.mkdir(parents=True, exist_ok=True)
    write_whole(page, [render_comparison_html(compared).encode()])
    print(f"chart: {page}")


def _holds_only_reports(path: Path) -> bool:
    return not (path / PLAN_FILE).exists() and any((path / name).exists() for name in (_PAGE, HTML_FILE))
