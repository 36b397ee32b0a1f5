"""Writes a run folder so that no failure, at any moment, damages what it already holds."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.plurals import counted
from cutscore.core.redaction import redacted_bytes
from cutscore.runs.codec import fields_of
from cutscore.runs.journal import Journal
from cutscore.runs.lines import LineFile, encode_line
from cutscore.runs.records import FORMAT, CaseKey, Ending, Plan, Result, Transcript, flattened, result_line
from cutscore.runs.replies import replies_in
from cutscore.runs.run import (
    ENDING_FILE,
    PICTURES_FOLDER,
    PLAN_FILE,
    RESPONSES_FILE,
    RESULTS_FILE,
    RUN_FILES,
    VERDICT_FILES,
    Run,
    read_plan,
)

RUNS_FOLDER = "eval-runs"
"""Where a run goes unless it is told otherwise."""

_LOCK_FILE = ".lock"
WRITTEN_BY_A_RUN = (*RUN_FILES, PICTURES_FOLDER, _LOCK_FILE)
"""The names that a run may leave in its folder."""


def new_folder_in(parent: Path) -> Path:
    """A name for one more run. A new `parent` is kept out of git, as pytest's cache is, since runs hold responses."""
    with suppress(OSError):  # it exists; or making the run's folder will name the cause
        parent.mkdir()
        (parent / ".gitignore").write_text("*\n")
    return parent / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file, without secrets."""
    _replace(path, map(redacted_bytes, chunks))


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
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


def write_plan(folder: Path, plan: Plan) -> None:
    write_json(folder / PLAN_FILE, {"format": FORMAT, **fields_of(plan)})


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
    holds_run = any((path / name).exists() for name in RUN_FILES)
    if holds_run and not (resume and (path / PLAN_FILE).exists()):
        advice = "Choose another folder" + (", or continue it with --eval-resume" if not resume else "")
        raise InputError(
            f"{path} already holds a run or files of the same names, which are never overwritten. {advice}."
        )


class Recording(Run):
    """A claimed folder being written. It is judged on this attempt's results, and loses none of an earlier one's."""

    journal: Journal

    def __init__(self, path: Path, plan: Plan, cleanup: ExitStack) -> None:
        self._earlier_scoring = plan.scoring
        if (path / RESULTS_FILE).exists():
            self._earlier_scoring = read_plan(path).scoring
            if not (path / RESPONSES_FILE).exists():
                replies = replies_in(path)
                write_whole(path / RESPONSES_FILE, (encode_line(flattened(replies.reply(key))) for key in replies))
        for name in VERDICT_FILES:
            (path / name).unlink(missing_ok=True)
        # Until each result is replaced, the folder's scores are as old as the oldest.
        write_plan(path, replace(plan, scoring=min(plan.scoring, self._earlier_scoring)))
        self.journal = Journal(path / RESPONSES_FILE, writable=True)
        cleanup.callback(self.journal.close)
        super().__init__(path, plan, LineFile(path / RESULTS_FILE, writable=True))
        cleanup.callback(self._lines.close)
        self.read_results(self._lines.scan())
        self.results.clear()
        self._skipped: list[CaseKey] = []

    def add(self, result: Result, transcript: Transcript) -> None:
        self._note(result, self._lines.append(result_line(result, transcript)))

    def add_skip(self, key: CaseKey) -> None:
        """Note a case whose test called `pytest.skip`."""
        self._skipped.append(key)

    def add_picture(self, name: str, content: bytes) -> None:
        (self.path / PICTURES_FOLDER).mkdir(exist_ok=True)
        _replace(self.path / PICTURES_FOLDER / Path(name).name, [content])  # a mask would only damage a JPEG

    def finish(self, faults: Sequence[str]) -> None:
        """Put the results in the plan's order, which workers do not keep, and record how the run ended."""
        self.faults = list(faults)
        if skipped := sorted(set(self._skipped) - self.results.keys()):
            self.plan = replace(self.plan, skipped=skipped)
        self._lines.close()  # Windows refuses to replace a file that is open
        keys = [key for key in self.plan.cases() if key in self._spans]
        spans = self._spans.copy()  # a new dict would hold a second copy of each key

        def lines() -> Iterator[bytes]:
            offset = 0
            for line, key in zip(self._lines.read_all(self._spans[key] for key in keys), keys, strict=True):
                spans[key] = offset, len(line)
                offset += len(line)
                yield line

        _replace(self._lines.path, lines())
        self._spans = spans
        stale = len(keys) - len(self.results)
        if stale and not self.early_stop:
            self.faults.append(f"an earlier attempt's result stands for {counted(stale, 'case')} not scored again")
        if not stale and (skipped or self._earlier_scoring < self.plan.scoring):
            write_plan(self.path, self.plan)
        write_json(self.path / ENDING_FILE, Ending(faults=self.faults, early_stop=self.early_stop))
