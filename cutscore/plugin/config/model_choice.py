"""Where a run's replies come from: reads `--eval-model` or `--eval-responses`, and opens it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.fetching.responders import ModelResponder, Responder, SavedResponder
from cutscore.fetching.retrying import FirstAnswers, Retrier
from cutscore.models.address import Address, find_address, key_in
from cutscore.models.function import FunctionModel, import_function
from cutscore.models.model import Model
from cutscore.models.open_files import make_room
from cutscore.models.redaction import RedactedModel, Secrets
from cutscore.plugin.config.settings import Settings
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
        self.slow_modules: Sequence[str] = () if self._kind == "python" else ("cutscore.models.endpoint",)
        self.concurrency = settings.concurrency

    def check(self, plan: Plan, other_ids: Mapping[str, Sequence[str]]) -> Sequence[str]:
        settings, warnings = self._settings, []
        if self._kind == "local":
            from cutscore.models.embedded.server import check_spec

            check_spec(self._spec)
            return []
        if self._kind == "python":
            try:
                self._function = import_function(self._spec, self._root)
            except InputError as error:
                raise InputError(self._secrets().out_of_error(str(error))) from None
            self.fingerprint = _digest(self._function.files)
            if self.sampling and "sampling" not in self._function.takes:
                warnings.append("sampling options do not reach a python: function that has no parameter `sampling`")
        else:
            self._address = find_address(settings.base_url, settings.api_key_var, settings.header)
            self.fingerprint = _digest(self._address.url.encode())
        self.concurrency = make_room(settings.concurrency)
        if self.concurrency < settings.concurrency:
            warnings.append(
                f"the concurrency was lowered from {settings.concurrency} to {self.concurrency}, "
                "to fit the limit on open files (ulimit -n)"
            )
        return warnings

    def open(
        self, cleanup: ExitStack, read_image: Callable[[int], bytes], on_retry: Callable[[str], None]
    ) -> Responder:
        model = RedactedModel(self._open_model(cleanup), self._secrets())
        retries = 0 if self._kind == "python" else self._settings.retries
        retrier = Retrier(
            model, concurrency=self.concurrency, timeout=self._settings.timeout, retries=retries, on_retry=on_retry
        )
        first_answers = FirstAnswers(self._settings.max_errors, resumed=self._settings.resume)
        return ModelResponder(model, retrier, first_answers, read_image)

    def _secrets(self) -> Secrets:
        if self._kind == "python":
            return Secrets(key_in(self._settings.api_key_var))
        return Secrets(self._address.key, self._address.fields)

    def _open_model(self, cleanup: ExitStack) -> Model:
        if self._kind == "python":
            return FunctionModel(self._function, self.sampling, self.concurrency, self._settings.timeout)
        from cutscore.models.endpoint import Endpoint

        if self._kind == "local":
            from cutscore.models.embedded.server import serve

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
