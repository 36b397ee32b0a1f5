"""A baseline as it is committed: a run's plan and results, and beside them the scores that a reviewer reads."""

import ctypes
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.escaping import printable
from cutscore.core.redaction import note_environment, redacted, redacted_error, without_where_lines
from cutscore.runs import older_releases
from cutscore.runs.app_calls import AppCall
from cutscore.runs.lines import encode_line
from cutscore.runs.masked_plan import masked_id
from cutscore.runs.recording import WRITTEN_BY_A_RUN, new_folder_in, write_plan, write_whole
from cutscore.runs.records import CaseKey, result_line
from cutscore.runs.repeats import share_call_texts, stored_once
from cutscore.runs.run import PLAN_FILE, RESULTS_FILE, SCORES_FILE, Run
from cutscore.runs.shared_calls import shareable_calls

RETIRED_PREFIX = "retired-"
"""Starts the name of a folder that was a baseline until it was replaced."""

_GIT_ATTRIBUTES = f"""\
{PLAN_FILE} linguist-generated -diff -text
{RESULTS_FILE} linguist-generated -diff -text
"""
_OF_A_RUN = (*WRITTEN_BY_A_RUN, ".gitattributes")
_HOW_TO_RESTORE = (
    "Restore the whole folder from git, after a merge from one side. Then make a run and `cutscore accept` it."
)
_CURRENT_FOLDER, _EXCHANGE = -100, 2  # Linux's AT_FDCWD and RENAME_EXCHANGE


def score_lines(run: Run, *, with_criteria: bool = True) -> Iterator[str]:
    """A line for each case, with nothing that differs between two runs with the same scores."""
    for key, result in sorted(run.results.items()):
        is_plain = key.id.isprintable() and key.id.strip('" ') == key.id
        cells = [key.benchmark, printable(key.id if is_plain else json.dumps(key.id)), str(key.rollout)]
        cells.append("error" if result.reward is None else f"{result.reward:.12g}")
        if with_criteria:
            criteria = run.plan.benchmarks[key.benchmark].criteria
            cells += [f"{name}={result.metrics[name]:g}" for name in criteria if name in result.metrics]
        yield "\t".join(cells)


def open_unchecked(path: Path) -> Run:
    """The run in a baseline's folder, whatever its `scores.txt` says."""
    try:
        return Run.open(path)
    except InputError as error:
        if not (path / SCORES_FILE).exists():
            raise
        raise InputError(f"{str(error).rstrip('.')}. {_HOW_TO_RESTORE}") from None


def open_baseline(path: Path) -> Run:
    """The run in that folder, unless its results are not the ones that its `scores.txt` showed to a reviewer."""
    run, file = open_unchecked(path), path / SCORES_FILE
    if file.exists():
        written = set(filter(None, redacted(file.read_text("utf-8-sig", "replace")).splitlines()))
        if differing := written ^ set(score_lines(run, with_criteria=older_releases.shows_criteria(written))):
            raise InputError(
                f"{path} cannot be the baseline: {SCORES_FILE} and {RESULTS_FILE} disagree, first on "
                f"{' '.join(min(differing).split()[:2])}. {_HOW_TO_RESTORE}"
            )
    return run


def install(run: Run, folder: Path, runs_folder: Path) -> Path | None:
    """Make `folder` a baseline that holds this run. Returns where in `runs_folder` the one that it replaces went."""
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)  # what a kill left
    if replaces := (folder / PLAN_FILE).exists():  # the user's own files stay, such as a README or another baseline
        shutil.copytree(folder, draft, symlinks=True, ignore=lambda at, _: _OF_A_RUN if Path(at) == folder else ())
    else:
        draft.mkdir(parents=True)
    run = _write_without_secrets(run, draft)
    (draft / SCORES_FILE).write_bytes("".join(f"{line}\n" for line in score_lines(run)).encode())
    (draft / ".gitattributes").write_bytes(_GIT_ATTRIBUTES.encode())
    if not replaces:
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
        return None
    retired = runs_folder / (RETIRED_PREFIX + new_folder_in(runs_folder).name)
    shutil.copytree(folder, retired)
    _exchange(draft, folder)
    shutil.rmtree(draft)
    return retired


def _write_without_secrets(run: Run, folder: Path) -> Run:
    """Write the run's plan and results as they may be committed, whichever release made them, and open them."""
    note_environment()
    tests = {name: each for name, each in run.plan.benchmarks.items() if each.is_ordinary_test}
    for name, test in tests.items():
        tests[name] = replace(test, examples=[replace(each, id=masked_id(each.id)) for each in test.examples])
    run = run.renamed(
        {**run.plan.benchmarks, **tests},
        lambda key: key._replace(id=masked_id(key.id)) if key.benchmark in tests else key,
    )
    calls = {key: own for name in tests for key, own in shareable_calls(run, name).items()}
    places: dict[str, int] = {}
    keys = (key for key in run.plan.cases() if key in run.results)
    write_whole(folder / RESULTS_FILE, (_committed_line(run, key, calls.get(key, ()), places) for key in keys))
    write_plan(folder, replace(run.plan, call_texts=list(map(json.loads, places))))
    return Run.open(folder)


def _committed_line(run: Run, key: CaseKey, calls: Sequence[AppCall], places: dict[str, int]) -> bytes:
    """The case's line without captured output, tracebacks and pytest's `where` lines, and with each text once."""
    result = run.results[key]
    line = json.loads(result_line(result, replace(run.transcript(key), output="", calls=calls)))
    share_call_texts(line, places)
    line["error"] = result.error and result.error.partition("\n")[0]
    for name in ("error", "failure", "reason") if result.failed_assert else ("error", "failure"):
        line[name] = line[name] and redacted_error(without_where_lines(line[name]))
    return encode_line(stored_once(line))


def _exchange(one: Path, other: Path) -> None:
    """Swap two folders, in one step where the system can, so that no kill finds `other` absent."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if rename and rename(_CURRENT_FOLDER, bytes(one), _CURRENT_FOLDER, bytes(other), _EXCHANGE) == 0:
        return
    aside = other.rename(one.with_name(f"{one.name}-{os.getpid()}"))
    one.rename(other)
    aside.rename(one)
