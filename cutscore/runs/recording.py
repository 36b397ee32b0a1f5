"""Writes a run folder so that no failure, at any moment, damages what it already holds."""

import json
import os
import secrets
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.runs.codec import fields_of
from cutscore.runs.journal import Journal
from cutscore.runs.lines import LineFile
from cutscore.runs.records import FORMAT, Plan, Result, Transcript
from cutscore.runs.run import (
    ENDING_FILE,
    HTML_FILE,
    MARKDOWN_FILE,
    PICTURES_FOLDER,
    PLAN_FILE,
    RESPONSES_FILE,
    RESULTS_FILE,
    SUMMARY_FILE,
    Run,
)

_LOCK_FILE = ".lock"
_DERIVED_FILES = (SUMMARY_FILE, ENDING_FILE, HTML_FILE, MARKDOWN_FILE, RESULTS_FILE)


def new_folder_in(parent: Path) -> Path:
    return parent / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def holds_run(path: Path) -> bool:
    return any((path / name).exists() for name in (PLAN_FILE, RESPONSES_FILE, *_DERIVED_FILES))


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step, so that a full disk leaves the old one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_whole(path, [json.dumps(value, default=fields_of, indent=indent, allow_nan=False).encode(), b"\n"])


def claim(path: Path, cleanup: ExitStack, *, resume: bool) -> None:
    """Make the folder and keep other runs out of it until `cleanup` closes."""
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_dir():
        raise InputError(f"the run folder {path} is a file")
    try:
        path.mkdir(parents=True, exist_ok=True)
        cleanup.enter_context(FileLock(path / _LOCK_FILE, timeout=0))
    except Timeout:
        raise InputError(f"another run is writing to {path}. Wait for it, or choose another folder.") from None
    if holds_run(path) and not (resume and (path / PLAN_FILE).exists()):
        advice = "Choose another folder" + (", or continue it with --eval-resume" if not resume else "")
        raise InputError(
            f"{path} already holds a run or files of the same names, which are never overwritten. {advice}."
        )


class Recording(Run):
    """A claimed folder being written. Journalled responses are kept, and everything else is derived again."""

    journal: Journal

    def __init__(self, path: Path, plan: Plan, cleanup: ExitStack) -> None:
        write_json(path / PLAN_FILE, {"format": FORMAT, **fields_of(plan)})
        self.journal = Journal(path / RESPONSES_FILE, writable=True)
        cleanup.callback(self.journal.close)
        for name in _DERIVED_FILES:
            (path / name).unlink(missing_ok=True)
        super().__init__(path, plan, LineFile(path / RESULTS_FILE, writable=True))
        cleanup.callback(self._lines.close)

    def add(self, result: Result, transcript: Transcript) -> None:
        self._note(result, self._lines.append(fields_of(result) | fields_of(transcript)))

    def add_picture(self, name: str, content: bytes) -> None:
        (self.path / PICTURES_FOLDER).mkdir(exist_ok=True)
        write_whole(self.path / PICTURES_FOLDER / Path(name).name, [content])

    def finish(self, faults: Sequence[str]) -> None:
        """Put the results in the plan's order, which workers do not keep, and record how the run ended."""
        self.faults = list(faults)
        spans = {key: self._spans[key] for key in self.plan.cases() if key in self._spans}
        write_whole(self._lines.path, map(self._lines.read_bytes, spans.values()))
        self._lines.close()
        offset = 0
        for key, (_, length) in spans.items():
            self._spans[key] = offset, length
            offset += length
        write_json(self.path / ENDING_FILE, {"faults": self.faults})
