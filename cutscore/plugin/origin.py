"""Where a run's replies come from: reads `--eval-model` or `--eval-responses`, and opens it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.fixtures.address import Address, find_address
from cutscore.fixtures.function import FunctionModel, import_function
from cutscore.fixtures.model import Model
from cutscore.fixtures.responders import ModelResponder, Responder, SavedResponder
from cutscore.fixtures.retrying import Retrier
from cutscore.plugin.settings import Settings
from cutscore.runs.records import Plan
from cutscore.runs.run import read_plan
from cutscore.runs.saved import open_saved


class SavedOrigin:
    def __init__(self, path: Path, settings: Settings) -> None:
        if not path.exists():
            raise InputError(f"--eval-responses: {path} does not exist")
        source = read_plan(path) if path.is_dir() else None
        self._path = path
        self.model = source.model if source else f"responses:{path.name}"
        self.sampling = source.sampling if source else {}
        self.fingerprint: str | None = source.origin if source else None
        self.description = f"saved responses from {path}"
        self.slow_modules: Sequence[str] = ()
        self.concurrency = settings.concurrency

    def check(self, plan: Plan, other_ids: Mapping[str, Sequence[str]]) -> Sequence[str]:
        """Refuse what cannot serve the plan, and give warnings."""
        self._saved = open_saved(self._path, plan, other_ids)
        return self._saved.warnings

    def open(
        self, cleanup: ExitStack, read_image: Callable[[int], bytes], on_retry: Callable[[str], None]
    ) -> Responder:
        return SavedResponder(self._saved)


class ModelOrigin:
    def __init__(self, name: str, settings: Settings, root: Path) -> None:
        self._settings, self._root = settings, root
        kind, colon, rest = name.partition(":")
        # Other prefixes belong to the name, as in llama3:8b.
        known = (colon and kind in ("openai", "python")) or kind == "local"
        self._kind, self._spec = (kind, rest) if known else ("openai", name)
        if colon and known and not rest:
            raise InputError(f"--eval-model={name} names no model")
        self.model = name
        self.sampling = settings.request_fields
        self.fingerprint: str | None = None
        """After `check`, a digest of the function's source or the server's address."""
        self.description = f"model {name}"
        self.slow_modules: Sequence[str] = () if self._kind == "python" else ("cutscore.fixtures.endpoint",)
        self.concurrency = settings.concurrency

    def check(self, plan: Plan, other_ids: Mapping[str, Sequence[str]]) -> Sequence[str]:
        settings = self._settings
        if self._kind == "python":
            self._function, source = import_function(self._spec, self._root)
            self.fingerprint = _digest(source)
            return ["sampling options do not reach a python: function"] if self.sampling else []
        if self._kind == "local":
            from cutscore.fixtures.embedded.server import check_spec

            check_spec(self._spec)
        else:
            self._address = find_address(settings.base_url, settings.api_key_var, settings.header)
            self.fingerprint = _digest(self._address.url.encode())
        return []

    def open(
        self, cleanup: ExitStack, read_image: Callable[[int], bytes], on_retry: Callable[[str], None]
    ) -> Responder:
        model = self._open_model(cleanup)
        retries = 0 if self._kind == "python" else self._settings.retries
        retrier = Retrier(
            model, concurrency=self.concurrency, timeout=self._settings.timeout, retries=retries, on_retry=on_retry
        )
        return ModelResponder(model, retrier, read_image)

    def _open_model(self, cleanup: ExitStack) -> Model:
        if self._kind == "python":
            return FunctionModel(self._function, self.concurrency, self._settings.timeout)
        from cutscore.fixtures.endpoint import Endpoint

        if self._kind == "local":
            from cutscore.fixtures.embedded.server import serve

            server = cleanup.enter_context(serve(self._spec))
            self._address = Address(url=server.base_url, key=server.key)
            self.concurrency = min(self.concurrency, server.slots)
        return Endpoint(self._spec or "local", self._address, self.sampling, self.concurrency)


def find_origin(settings: Settings, root: Path) -> SavedOrigin | ModelOrigin:
    if settings.responses:
        return SavedOrigin(settings.responses, settings)
    assert settings.model
    return ModelOrigin(settings.model.strip(), settings, root)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
