"""Reads `--eval-model` or `--eval-judge`, checks it, and opens it."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.models.address import Address, find_address, key_in
from cutscore.models.function import FunctionModel, import_function
from cutscore.models.model import Model
from cutscore.models.redaction import RedactedModel, Secrets
from cutscore.plugin.config.settings import Settings
from cutscore.runs.codec import digest


class ModelChoice:
    def __init__(self, settings: Settings, root: Path, *, judge: bool = False) -> None:
        self._settings, self._root = settings, root
        self.role = "judge" if judge else "model"
        self.name = ((settings.judge if judge else settings.model) or "").strip()
        kind, colon, rest = self.name.partition(":")
        # Other prefixes belong to the name, as in llama3:8b.
        known = (colon and kind in ("openai", "python", "column")) or kind == "local"
        self.kind, self.spec = (kind, rest) if known else ("openai", self.name)
        if colon and known and not rest:
            raise InputError(f"--eval-{self.role}={self.name} names no {'column' if kind == 'column' else 'model'}")
        if judge and self.kind == "column":
            raise InputError("--eval-judge takes an endpoint's model, local or a python: function, not a column")
        self.sampling: Mapping[str, Any] = settings.judge_sampling if judge else settings.request_fields
        self.price = settings.judge_price if judge else settings.price
        self.concurrency = (judge and settings.judge_concurrency) or settings.concurrency
        self.origin: str | None = None
        """After `check`, a digest of the function's files or the server's address."""
        self.source = ""
        """After `check`, the function's own code."""
        self.takes_inputs = False
        self._address: Address | None = None

    def check(self) -> list[str]:
        """Refuse what cannot be asked, and give warnings. Nothing is reached or downloaded."""
        if self.kind == "local":
            from cutscore.models.embedded.server import check_spec

            check_spec(self.spec)
        elif self.kind == "openai":
            self._address = self._find_address()
            self.origin = digest(self._address.url)
        elif self.kind == "python":
            try:
                self._function = function = import_function(self.spec, self._root, f"--eval-{self.role}")
            except InputError as error:
                raise InputError(self.secrets().out_of_error(str(error))) from None
            self.origin, self.source = digest(function.files.hex()), function.source.decode(errors="replace")
            self.takes_inputs = "inputs" in function.takes
            if self.sampling and "sampling" not in function.takes:
                return ["sampling options do not reach a python: function unless it has a parameter named sampling"]
        return []

    def open(self, cleanup: ExitStack) -> Model:
        if self.kind == "python":
            model: Model = FunctionModel(self._function, self.sampling, self.concurrency, self._settings.timeout)
        else:
            model = self._open_endpoint(cleanup)
        return RedactedModel(model, self.secrets())

    def secrets(self) -> Secrets:
        if self._address:
            return Secrets(self._address.key, self._address.fields)
        variable = self._settings.judge_api_key_var if self.role == "judge" else None
        return Secrets(key_in(variable or self._settings.api_key_var))

    def _find_address(self) -> Address:
        settings = self._settings
        if self.role == "model":
            return find_address(settings.base_url, settings.api_key_var, settings.header)
        variable, headers = settings.judge_api_key_var, settings.judge_header
        try:
            if not settings.judge_base_url:
                return find_address(settings.base_url, variable or settings.api_key_var, [*settings.header, *headers])
            address = find_address(settings.judge_base_url, variable, headers)
        except InputError as error:
            cause = str(error).replace("--eval-model", "--eval-judge")
            raise InputError("the judge: " + re.sub("--eval-(?!judge)", "--eval-judge-", cause)) from None
        # Another server must not be sent the model's key.
        return address if variable else replace(address, key="", key_source="--eval-judge-api-key-var names its key")

    def _open_endpoint(self, cleanup: ExitStack) -> Model:
        from cutscore.models.endpoint import Endpoint

        sampling = self.sampling
        if self.kind == "local":
            from cutscore.fetching.judge import REPLY_FORMAT
            from cutscore.models.embedded.server import serve

            server = cleanup.enter_context(serve(self.spec))
            self._address = Address(url=server.base_url, key=server.key)
            self.concurrency = min(self.concurrency, server.slots)
            if self.role == "judge":
                sampling = {"response_format": REPLY_FORMAT, **sampling}
        assert self._address
        return Endpoint(self.spec or "local", self._address, sampling, self.concurrency)
