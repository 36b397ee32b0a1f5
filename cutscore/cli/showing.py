"""`cutscore show`."""

from pathlib import Path

from cutscore.core.errors import InputError


def show(path: Path, id_: str | None, *, verbose: bool) -> None:
    raise InputError(f"cannot show {id_ or path} yet")
