"""Remembers a project's latest run, wherever it was written, so that `cutscore accept` needs no argument."""

import os
from contextlib import suppress
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.runs.accepted import RETIRED_PREFIX
from cutscore.runs.recording import RUNS_FOLDER, new_folder_in
from cutscore.runs.run import PLAN_FILE, read_plan, start_of

_POINTER = Path(RUNS_FOLDER, ".latest")


def note_latest(project: Path, folder: Path) -> None:
    with suppress(OSError, ValueError):  # a project that cannot be written to cannot be given a baseline either
        new_folder_in(project / RUNS_FOLDER)
        (project / _POINTER).write_bytes(os.fsencode(os.path.relpath(folder, project)))


def latest_run(*projects: Path) -> Path:
    """The run that started last, of those that were noted in these folders or lie in their `eval-runs/`."""
    starts = {}
    for project in projects:
        for file in (project / RUNS_FOLDER).glob(f"[!.]*/{PLAN_FILE}"):
            if not file.parent.name.startswith(RETIRED_PREFIX):
                starts[file.parent] = start_of(file.parent, read_plan(file.parent))
        pointer = project / _POINTER
        if pointer.is_file() and (noted := project / os.fsdecode(pointer.read_bytes())).exists():
            starts[noted] = pointer.stat().st_mtime
    if not starts:
        raise InputError("this project has no run. Make one, or name its folder: cutscore accept RUN")
    return Path(os.path.relpath(max(starts, key=starts.__getitem__)))
