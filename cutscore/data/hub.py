"""Downloads from the Hugging Face hub."""

import hashlib
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from fnmatch import fnmatchcase
from http.client import responses
from pathlib import Path
from typing import TYPE_CHECKING

from cutscore import InputError
from cutscore.data.cache import cache_root, cached_folder

if TYPE_CHECKING:
    from huggingface_hub import DatasetInfo

_COMMIT = re.compile(r"[0-9a-f]{40}")
_OTHER_SOURCES = "Use source=sample, which needs no download, or source=PATH for a local copy."


def hub_snapshot(repo: str, revision: str | None, patterns: Sequence[str]) -> tuple[Path, str]:
    """A folder with those files of a hub dataset that match a pattern, and the commit that they come from."""
    selection = hashlib.sha256(repr(sorted(patterns)).encode()).hexdigest()[:8]

    def name_at(commit: str) -> str:
        return f"hub/{repo}/{commit}-{selection}"

    if revision and _COMMIT.fullmatch(revision) and (folder := cache_root() / name_at(revision)).is_dir():
        return folder, revision

    failure = f"cannot get {repo}{f' at revision {revision}' if revision else ''} from the hub"
    with asking_hub(failure, _OTHER_SOURCES):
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
            with asking_hub(failure, _OTHER_SOURCES):
                hf_hub_download(repo, name, repo_type="dataset", revision=commit, local_dir=folder)

    return cached_folder(name_at(commit), download), commit


def _listing(repo: str, revision: str | None) -> "DatasetInfo":
    from huggingface_hub import HfApi, constants

    patience = constants.HF_HUB_ETAG_TIMEOUT  # which the user sets in the variable of that name
    answer: Future[DatasetInfo] = Future()

    def ask() -> None:
        try:
            answer.set_result(HfApi().dataset_info(repo, revision=revision, timeout=patience))
        except Exception as error:
            answer.set_exception(error)

    # The client's time-out starts again for each of the hub's addresses, and does not cover looking up its name.
    threading.Thread(target=ask, daemon=True).start()
    return answer.result(patience)


@contextmanager
def asking_hub(failure: str, advice: str) -> Iterator[None]:
    """Turns the client's telemetry off, and words its many kinds of error as one."""
    from huggingface_hub import constants

    # The client has no argument for it, and read its environment when it was imported.
    was_disabled, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    except Exception as error:
        raise InputError(f"{failure}: {_cause(error)}. {advice}") from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled


def _cause(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError) and error.__cause__:  # the client's "not in the cache either"
        return _cause(error.__cause__)
    # An HTTP error's own text holds the address, which may be signed or hold a password.
    if (response := getattr(error, "response", None)) is not None:
        return f"it answered {response.status_code} {responses.get(response.status_code, '')}".strip()
    if "Timeout" in type(error).__name__:
        return "it did not answer in time (HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT give the seconds)"
    return re.sub(r"https?://\S+", "the hub", str(error).partition("\n")[0]).rstrip(".") or type(error).__name__
