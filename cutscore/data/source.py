"""Where a benchmark's data comes from: the hub, a local path, or a sample that is generated here."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from cutscore import InputError
from cutscore.data.hub import hub_snapshot


def locate(
    source: str, *, repo: str, revision: str | None, pattern: str, sample: Callable[[], Path]
) -> tuple[Path, str | None]:
    """The source's file or folder and, for the hub, the commit of the files that match the pattern."""
    if source == "hub":
        return hub_snapshot(repo, revision, pattern)
    return sample() if source == "sample" else local_path(source), None


def source_kind(source: str) -> Literal["hub", "sample", "local"]:
    if source == "hub":
        return "hub"
    return "sample" if source == "sample" else "local"


def local_path(source: str, others: str = "hub, sample") -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if not source or not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise InputError(f"source {source!r} is not a file or a folder. A source is {others} or a local path.")
    return path.absolute()


def source_note(source: str, hub_name: str) -> str:
    return {
        "hub": f"Source: {hub_name} on the Hugging Face hub.",
        "sample": "Source: the generated sample. Its scores are not comparable with published scores.",
        "local": f"Source: the local data in {Path(source).name or source}.",
    }[source_kind(source)]
