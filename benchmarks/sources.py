"""Where a benchmark's data comes from: the hub, a local path, or a sample that is generated here."""

import hashlib
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cutscore import InputError

if TYPE_CHECKING:
    from huggingface_hub import DatasetInfo

_HUB_PATIENCE_SECONDS = 5
_LONGEST_STALL_SECONDS = 10  # in a download, which the client then resumes
_COMMIT = re.compile(r"[0-9a-f]{40}")
_OTHER_SOURCES = "Use source=sample, which needs no download, or source=PATH for a local copy."


def source_kind(source: str) -> Literal["hub", "sample", "local"]:
    if source == "hub":
        return "hub"
    return "sample" if source == "sample" else "local"


def local_path(source: str) -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    if not source or not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise InputError(f"source {source!r} is not a file or a folder. A source is hub, sample or a local path.")
    return path.absolute()


def source_note(source: str, hub_name: str) -> str:
    return {
        "hub": f"Source: {hub_name} on the Hugging Face hub.",
        "sample": "Source: the generated sample. Its scores are not comparable with published scores.",
        "local": f"Source: the local data in {Path(source).name or source}.",
    }[source_kind(source)]


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder of this name. The first process to ask has `build` fill it, while the others wait."""
    folder = _cache() / name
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


def hub_snapshot(repo: str, revision: str | None, patterns: Sequence[str]) -> tuple[Path, str]:
    """A folder with those files of a hub dataset that match a pattern, and the commit that they come from."""
    selection = hashlib.sha256(repr(sorted(patterns)).encode()).hexdigest()[:8]

    def name_at(commit: str) -> str:
        return f"hub/{repo}/{commit}-{selection}"

    if revision and _COMMIT.fullmatch(revision) and (folder := _cache() / name_at(revision)).is_dir():
        return folder, revision

    with _asking_hub(repo, revision):
        listing = _listing(repo, revision)
    commit = listing.sha or ""
    names = [file.rfilename for file in listing.siblings or ()]
    wanted = [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
    if not wanted or not _COMMIT.fullmatch(commit):
        raise InputError(f"the hub lists no {' or '.join(patterns)} in {repo}. {_OTHER_SOURCES}")

    def download(folder: Path) -> None:
        from huggingface_hub import hf_hub_download

        for name in wanted:
            # The library's progress bar shows only on a terminal.
            print(f"cutscore: downloading {name} of {repo}", file=sys.stderr, flush=True)
            with _asking_hub(repo, revision):
                hf_hub_download(repo, name, repo_type="dataset", revision=commit, local_dir=folder)

    return cached_folder(name_at(commit), download), commit


def _cache() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("CUTSCORE_CACHE") or user_cache_path("cutscore")).expanduser().absolute()


def _listing(repo: str, revision: str | None) -> "DatasetInfo":
    from huggingface_hub import HfApi

    answer: Future[DatasetInfo] = Future()

    def ask() -> None:
        try:
            answer.set_result(HfApi().dataset_info(repo, revision=revision, timeout=_HUB_PATIENCE_SECONDS))
        except Exception as error:
            answer.set_exception(error)

    # The client's time-out starts again for each of the hub's addresses, and does not cover looking up its name.
    threading.Thread(target=ask, daemon=True).start()
    return answer.result(_HUB_PATIENCE_SECONDS)


@contextmanager
def _asking_hub(repo: str, revision: str | None) -> Iterator[None]:
    """Turns the client's telemetry off, bounds its waits, and words its many kinds of error as one."""
    from unittest.mock import patch

    from huggingface_hub import constants

    waits = dict.fromkeys(["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"], _LONGEST_STALL_SECONDS)
    try:
        with patch.dict(vars(constants), HF_HUB_DISABLE_TELEMETRY=True, **waits):
            yield
    except Exception as error:
        at = f" at revision {revision}" if revision else ""
        raise InputError(f"cannot get {repo}{at} from the hub: {_cause(error)}. {_OTHER_SOURCES}") from error


def _cause(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError) and error.__cause__:  # the client's "not in the cache either"
        return _cause(error.__cause__)
    # An HTTP error's own text holds the address, which may be signed or hold a password.
    if (response := getattr(error, "response", None)) is not None:
        return f"it answered {response.status_code} {response.reason_phrase}"
    if "Timeout" in type(error).__name__:
        return "it did not answer in time"
    return re.sub(r"https?://\S+", "the hub", str(error).partition("\n")[0]).rstrip(".") or type(error).__name__
