"""The kinds of model that `--eval-model` and `--eval-judge` can name. What differs by kind is on its class."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from cutscore.core.errors import InputError
from cutscore.core.redaction import note_credentials
from cutscore.models.address import Address, find_address, key_in
from cutscore.models.function import FunctionModel, load_function
from cutscore.models.model import Model
from cutscore.runs.codec import digest
from cutscore.runs.spending import Price

JUDGEMENT_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "judgement",
        "schema": {
            "type": "object",
            "properties": {"reason": {"type": "string", "maxLength": 300}, "verdict": {"enum": ["yes", "no"]}},
            "required": ["reason", "verdict"],
            "additionalProperties": False,
        },
    },
}
"""Holds the embedded judge to the form. Not every provider takes it."""


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What the user's options say of the model, or of the judge."""

    role: Literal["model", "judge"]
    name: str
    """As typed, with any prefix."""
    root: Path
    """The project's folder."""
    base_url: str | None = field(default=None, repr=False)
    key_variable: str | None = field(default=None, repr=False)
    headers: Sequence[str] = field(default=(), repr=False)
    takes_default_key: bool = True
    """False for a judge on another server, which must not be sent the model's key."""
    sampling: Mapping[str, Any] = field(default_factory=dict)
    stream: bool = False
    price: Price | None = None
    concurrency: int
    timeout: float


class ModelChoice(ABC):
    """A model that the user named. `check` refuses what cannot be asked, and `open` then makes it ready."""

    is_billed: ClassVar[bool] = True
    is_retried: ClassVar[bool] = True
    is_function: ClassVar[bool] = False
    """Whether it is the user's own code, which runs in this process."""

    def __init__(self, options: ModelOptions, spec: str) -> None:
        """`spec` is the name without its prefix."""
        self.options, self.spec = options, spec
        self.concurrency = options.concurrency
        self.origin: str | None = None
        """After `check`, a digest of the server's address."""
        self.fingerprint: str | None = None
        """After `check`, that of the function's code."""
        self.source = ""
        """After `check`, the function's own text."""
        self.takes_inputs = False

    @abstractmethod
    def check(self) -> Sequence[str]:
        """Raise `InputError`, or return warnings. Nothing is reached or downloaded."""

    @abstractmethod
    def open(self, cleanup: ExitStack) -> Model: ...


class EndpointChoice(ModelChoice):
    """A model at a server that speaks OpenAI's API."""

    def check(self) -> Sequence[str]:
        self._address = address = self._find_address()
        note_credentials(address.key, address.fields)
        self.origin = digest(address.url)
        return ()

    def open(self, cleanup: ExitStack) -> Model:
        from cutscore.models.endpoint import Endpoint

        return Endpoint(self.spec, self._address, self.options.sampling, self.concurrency)

    def _find_address(self) -> Address:
        options = self.options
        try:
            address = find_address(options.base_url, options.key_variable, options.headers)
        except InputError as error:
            if options.role == "model":
                raise
            cause = str(error).replace("--eval-model", "--eval-judge")
            raise InputError("the judge: " + re.sub("--eval-(?!judge)", "--eval-judge-", cause)) from None
        if options.key_variable or options.takes_default_key:
            return address
        return replace(address, key="", key_source="--eval-judge-api-key-var names its key")


class EmbeddedChoice(ModelChoice):
    """`local[:SPEC]`: a small model on this machine's CPU."""

    is_billed = False

    def check(self) -> Sequence[str]:
        from cutscore.models.embedded.server import SLOTS, check_spec

        check_spec(self.spec)
        self.concurrency = min(self.concurrency, SLOTS)
        return ()

    def open(self, cleanup: ExitStack) -> Model:
        from cutscore.models.embedded.server import serve
        from cutscore.models.endpoint import Endpoint

        server = cleanup.enter_context(serve(self.spec))
        note_credentials(server.key)
        sampling = self.options.sampling
        if self.options.role == "judge":
            sampling = {"response_format": JUDGEMENT_FORMAT, **sampling}
        return Endpoint(self.spec or "local", Address(url=server.base_url, key=server.key), sampling, self.concurrency)


class FunctionChoice(ModelChoice):
    """`python:MODULE:FUNCTION`."""

    is_retried = False
    is_function = True

    def check(self) -> Sequence[str]:
        options = self.options
        note_credentials(key_in(options.key_variable))
        self._function = function = load_function(self.spec, options.root, f"--eval-{options.role}")
        self.fingerprint, self.source = function.fingerprint, function.source
        self.takes_inputs = "inputs" in function.takes
        if options.sampling and "sampling" not in function.takes:
            return ["sampling options do not reach a python: function unless it has a parameter named sampling"]
        return ()

    def open(self, cleanup: ExitStack) -> Model:
        return FunctionModel(self._function, self.options.sampling, self.concurrency, self.options.timeout)


_BY_PREFIX: Mapping[str, type[ModelChoice]] = {
    "openai": EndpointChoice,
    "local": EmbeddedChoice,
    "python": FunctionChoice,
}


def choose_model(options: ModelOptions) -> ModelChoice:
    """The kind of model that the name's prefix stands for. Any other prefix is part of a name, as in llama3:8b."""
    if options.name == "local":
        return EmbeddedChoice(options, "")
    prefix, colon, spec = options.name.partition(":")
    if not colon or prefix not in _BY_PREFIX:
        return EndpointChoice(options, options.name)
    if not spec:
        raise InputError(f"--eval-{options.role}={options.name} names no model")
    return _BY_PREFIX[prefix](options, spec)
