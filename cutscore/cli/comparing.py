"""`cutscore compare`."""

from collections.abc import Sequence
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.escaping import printable
from cutscore.reports.compare.views import Comparison
from cutscore.reports.files import recorded_summary
from cutscore.runs.recording import RUNS_FOLDER, new_folder_in, write_whole
from cutscore.runs.run import HTML_FILE, PLAN_FILE, Run, start_of
from cutscore.verdict.summary import Summary

_PAGE = "comparison.html"


def compare(paths: Sequence[Path], out: Path | None) -> None:
    folders = [path for path in paths if _holds_runs(path)]
    # A wildcard such as eval-runs/* also finds what `compare` and `report` wrote there.
    named = [path for path in paths if path not in folders and not _holds_only_reports(path)]
    opened, unread = [_open(path) for path in (named if named or folders else paths)], []
    for path in sorted(path for folder in folders for path in folder.iterdir()):
        if path.is_dir() and not (path.name.startswith(".") or _holds_only_reports(path) or path in named):
            try:
                opened.append(_open(path))
            except InputError as error:
                unread.append(str(error).replace(str(path), path.name))
    if not opened:
        raise InputError(f"no run can be opened: {unread[0]}. Name the folders that runs wrote.")
    if folders:
        opened.sort(key=lambda pair: start_of(pair[1].path, pair[1].plan))
    runs = [(label, *pair) for label, pair in zip(_labels([run.path for _, run in opened]), opened, strict=True)]
    comparison = Comparison(runs, over_time=bool(folders), unread=unread)
    page = (out or new_folder_in(Path(RUNS_FOLDER))) / _PAGE
    page.parent.mkdir(parents=True, exist_ok=True)
    write_whole(page, [comparison.html().encode()])
    print(*(line.text for line in comparison.lines()), printable(f"report: {page}"), sep="\n")


def _labels(paths: Sequence[Path]) -> list[str]:
    """Each folder's name, with as few of its parents as tell the folders apart."""
    parts = [path.resolve().parts for path in paths]
    depth = 1
    while len({each[-depth:] for each in parts}) < len(set(parts)):
        depth += 1
    labels = ["/".join(each[-depth:]) for each in parts]
    return [label + " (again)" * labels[:place].count(label) for place, label in enumerate(labels)]


def _open(path: Path) -> tuple[Summary, Run]:
    run = Run.open(path)
    return recorded_summary(run, None), run


def _holds_runs(path: Path) -> bool:
    return not (path / PLAN_FILE).exists() and any(path.glob(f"[!.]*/{PLAN_FILE}"))


def _holds_only_reports(path: Path) -> bool:
    return not (path / PLAN_FILE).exists() and any((path / name).exists() for name in (_PAGE, HTML_FILE))
