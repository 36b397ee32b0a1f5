"""Downloads from the Hugging Face hub."""

import fnmatch
import hashlib
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property
from http.client import responses
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cutscore import InputError
from cutscore.core.escaping import printable
from cutscore.data.cache import cache_root, cached_folder

if TYPE_CHECKING:
    from huggingface_hub import DatasetInfo

T = TypeVar("T")
_WAITS = (1, 4, 15)
"""Seconds before each further attempt."""
_COMMIT = re.compile(r"[0-9a-f]{40}")
_OTHER_SOURCES = "Use source=sample, which needs no download, or source=PATH for a local copy."
_GATED = "it is gated. Accept its terms on its page on the hub, and put a token of that account in HF_TOKEN"
_MISSING = "it does not exist, or it is private. Check its name, or put a token that may read it in HF_TOKEN"


class HubRepo:
    """A dataset on the hub, at one revision. The hub is first asked when its commit or its files are needed.

    `advice` ends each message on a failure, and says what the user can do without the hub.
    """

    def __init__(self, name: str, revision: str | None, advice: str) -> None:
        self.name, self.revision, self._advice = name, revision, advice
        self._failure = f"cannot get {name}{f' at revision {revision}' if revision else ''} from the hub"

    @property
    def commit(self) -> str:
        return str(self._info.sha)

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """The size of each file, by its name. It is 0 where the hub does not give it."""
        return {file.rfilename: file.size or 0 for file in self._info.siblings or ()}

    def download(self, name: str, folder: Path) -> None:
        from huggingface_hub import hf_hub_download

        commit = self.commit
        # The library's progress bar shows only on a terminal.
        print(f"cutscore: downloading {printable(name)} of {self.name}", file=sys.stderr, flush=True)
        with asking_hub(self._failure, self._advice):
            _patiently(lambda: hf_hub_download(self.name, name, repo_type="dataset", revision=commit, local_dir=folder))

    def cached(self, selection: object, download: Callable[[Path], None]) -> tuple[Path, str]:
        """The cache's folder for a selection of files, which `download` fills once, and the commit that they are of."""
        digest = hashlib.sha256(repr(selection).encode()).hexdigest()[:8]
        commit = self.revision or ""
        # The files of a full commit never change, so the hub need not be asked.
        if not (_COMMIT.fullmatch(commit) and (cache_root() / f"hub/{self.name}/{commit}-{digest}").is_dir()):
            commit = self.commit
        return cached_folder(f"hub/{self.name}/{commit}-{digest}", download), commit

    @cached_property
    def _info(self) -> "DatasetInfo":
        with asking_hub(self._failure, self._advice):
            return _patiently(lambda: _listing(self.name, self.revision))


def hub_snapshot(repo: str, revision: str | None, pattern: str) -> tuple[Path, str]:
    """A folder with those files of a hub dataset that match a pattern, and the commit that they come from."""
    dataset = HubRepo(repo, revision, _OTHER_SOURCES)

    def download(folder: Path) -> None:
        if not (wanted := fnmatch.filter(dataset.sizes, pattern)):
            raise InputError(f"the hub lists no {pattern} in {repo}. {_OTHER_SOURCES}")
        for name in wanted:
            dataset.download(name, folder)

    return dataset.cached([pattern], download)


def _patiently(ask: Callable[[], T]) -> T:
    """Asks again while the hub answers that it is busy or down."""
    for seconds in _WAITS:
        try:
            return ask()
        except Exception as error:
            if not ((status := _status(error)) == 429 or status >= 500):
                raise
        time.sleep(seconds)
    return ask()


def _listing(repo: str, revision: str | None) -> "DatasetInfo":
    from huggingface_hub import HfApi, constants

    patience = constants.HF_HUB_ETAG_TIMEOUT  # which the user sets in the variable of that name
    answer: Future[DatasetInfo] = Future()

    def ask() -> None:
        try:
            answer.set_result(HfApi().dataset_info(repo, revision=revision, timeout=patience, files_metadata=True))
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
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    error = _unwrapped(error)
    if isinstance(error, RepositoryNotFoundError):
        return _GATED if isinstance(error, GatedRepoError) else _MISSING
    # An HTTP error's own text holds the address, which may be signed or hold a password.
    if status := _status(error):
        return f"it answered {status} {responses.get(status, '')}".strip()
    if "Timeout" in type(error).__name__:
        return "it did not answer in time (HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT give the seconds)"
    return re.sub(r"https?://\S+", "the hub", str(error).partition("\n")[0]).rstrip(".") or type(error).__name__


def _status(error: BaseException) -> int:
    """The hub's HTTP status, or 0 if it did not answer."""
    return getattr(getattr(_unwrapped(error), "response", None), "status_code", 0)


def _unwrapped(error: BaseException) -> BaseException:
    """The client reports a failed download as a file that is not in the cache either."""
    return _unwrapped(error.__cause__) if isinstance(error, FileNotFoundError) and error.__cause__ else error
