"""Tells a gate or argument for a benchmark that is not running from one with a misspelt name."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from cutscore import catalog
from cutscore.core.errors import InputError, suggest

_DIGITS = re.compile(r"\d+")


def check_unselected(
    what: str, name: str, selected: Collection[str], collected: Collection[str], *, root: Path, may_be_left_out: bool
) -> None:
    known = {*selected, *collected, *catalog.registered()}
    if name in known or catalog.registered_name(name):
        if not may_be_left_out:
            running = f"this run has {', '.join(selected)}" if selected else "this run has no benchmark"
            raise InputError(f"{what} is for {name}, which is not selected; {running}")
    # A benchmark of the user's in a file that was not collected is unknown too.
    elif not may_be_left_out or (_resembles(name, known) and not _is_in_project(name, root)):
        raise InputError(f"{what}: there is no benchmark {name!r}. {suggest(name, known)}")


def _resembles(name: str, known: Collection[str]) -> bool:
    """Names that differ only in their digits are taken for a sweep."""
    others = [other.casefold() for other in known if _DIGITS.sub("", other) != _DIGITS.sub("", name)]
    return bool(get_close_matches(name.casefold(), others))


def _is_in_project(name: str, root: Path) -> bool:
    """Whether a data file has this name, or Python code quotes it."""
    quoted = re.compile(rb"""["']%b["']""" % re.escape(name.encode()))
    for file in project_files(root):
        with suppress(OSError):
            if quoted.search(file.read_bytes()) if file.suffix == ".py" else is_data_file_of(name, file):
                return True
    return False


def is_data_file_of(name: str, file: Path) -> bool:
    return file.suffix != ".py" and file.stem.replace(" ", "-") == name


def project_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        is_environment = "pyvenv.cfg" in files
        folders[:] = [] if is_environment else [part for part in folders if not part.startswith((".", "node_modules"))]
        yield from (Path(folder, file) for file in files)
