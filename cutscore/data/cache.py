"""The folder that keeps downloads and generated samples."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from cutscore import InputError


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder of this name. The first process to ask has `build` fill it, while the others wait."""
    folder = cache_root() / name
    if folder.is_dir():
        return folder

    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                unfinished = Path(f"{folder}.unfinished")
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                build(unfinished)
                unfinished.rename(folder)
    except OSError as error:
        raise InputError(f"cannot fill {folder}: {error}. CUTSCORE_CACHE names another cache folder.") from error
    return folder


def cache_root() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("CUTSCORE_CACHE") or user_cache_path("cutscore")).expanduser().absolute()
