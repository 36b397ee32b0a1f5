"""The kinds of model that `--eval-model` and `--eval-judge` can name. What differs by kind is on its class."""

import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import ClassVar

from cutscore.core.errors import InputError
from cutscore.models.address import (
    OPENAI_URL,
    URL_VARIABLE,
    Address,
    find_address,
    key_in,
    note_secrets,
    variables_read,
)
from cutscore.models.function import FunctionModel
from cutscore.models.model import FatalError, Model, ModelOptions
from cutscore.models.responses_format import ResponsesFormat
from cutscore.models.wire_format import WireFormat
from cutscore.runs.codec import digest

JUDGEMENT_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "judgement",
        "schema": {
            "type": "object",
            "properties": {"reason": {"type": "string", "maxLength": 300}, "verdict": {}},
            "required": ["reason", "verdict"],
            "additionalProperties": False,
        },
    },
}
"""Holds the embedded judge to the form, and each call fills in its verdict. Not every provider takes it."""


class ModelChoice(ABC):
    """A model that the user named. `check` refuses what cannot be asked, and `open` then makes it ready."""

    is_billed: ClassVar[bool] = True
    is_function: ClassVar[bool] = False
    """Whether it is the user's own code, which runs in this process."""

    def __init__(self, options: ModelOptions, spec: str) -> None:
        """`spec` is the name without its prefix."""
        self.options, self.spec = options, spec
        self.concurrency = options.concurrency
        self.origin: str | None = None
        """After `check`, a digest of the server's address before any fixture, whose port may differ in each run."""
        self.fingerprint: str | None = None
        """After `check`, that of the function's code."""
        self.source = ""
        """After `check`, the function's own text."""
        self.takes_inputs = False

    @abstractmethod
    def check(self) -> None:
        """Raise `InputError` if it cannot be asked. Nothing is reached or downloaded."""

    @abstractmethod
    def open(self, cleanup: ExitStack) -> Model:
        """Import, download or start what the model needs. `cleanup` ends it."""


class EndpointChoice(ModelChoice):
    """A model at a server that speaks OpenAI's chat completions."""

    _wire = WireFormat()

    def check(self) -> None:
        self._wire.settings(self.spec, self.options.sampling, stream=self.options.stream)
        self._environment = dict(os.environ)
        self._address: Address | None = None
        self._lock = threading.Lock()
        # As if OpenAI's were given, which needs no key: a fixture may yet set either.
        url = self._environment.get(URL_VARIABLE) or OPENAI_URL
        self.origin = digest(self._find_address(self._environment | {URL_VARIABLE: url}).url)

    def check_key(self) -> None:
        """Raise `InputError` if there is neither an address nor a key. For a run in which no fixture can set one."""
        self._find_address(self._environment)

    def variables(self) -> Sequence[str]:
        """The names of the environment variables that say where it is, and how to be let in."""
        return variables_read(self.options)

    def set_variables(self, variables: Mapping[str, str]) -> None:
        """Later attempts go by these values, which fixtures have set. Any thread may call it."""
        with self._lock:
            self._environment |= variables
            self._address = None

    def open(self, cleanup: ExitStack) -> Model:
        from cutscore.models.endpoint import Endpoint

        return Endpoint(self.spec, self._address_now, self.options, self.concurrency, self._wire)

    def _address_now(self) -> Address:
        with self._lock:
            try:
                self._address = self._address or self._find_address(self._environment)
            except InputError as error:
                raise FatalError(str(error)) from None
            return self._address

    def _find_address(self, environment: Mapping[str, str]) -> Address:
        try:
            return find_address(self.options, environment)
        except InputError as error:
            if self.options.role == "model":
                raise
            cause = str(error).replace("--eval-model", "--eval-judge")
            raise InputError("the judge: " + re.sub("--eval-(?!judge)", "--eval-judge-", cause)) from None


class ResponsesChoice(EndpointChoice):
    """`responses:NAME`: a model at a server that speaks OpenAI's Responses API."""

    _wire = ResponsesFormat()


class EmbeddedChoice(ModelChoice):
    """`local[:SPEC]`: a small model on this machine's CPU."""

    is_billed = False

    def check(self) -> None:
        from cutscore.models.embedded.server import check_spec

        check_spec(self.spec)
        self.concurrency = 1  # requests that are decoded together change each other's rounding, and so the answers

    def open(self, cleanup: ExitStack) -> Model:
        from cutscore.models.embedded.server import serve
        from cutscore.models.endpoint import Endpoint

        server = cleanup.enter_context(serve(self.spec))
        note_secrets(server.key)
        options, address = self.options, Address(url=server.base_url, key=server.key)
        if options.role == "judge":
            options = replace(options, sampling={"response_format": JUDGEMENT_FORMAT, **options.sampling})
        name = self.spec or "local"
        return Endpoint(name, lambda: address, options, self.concurrency, WireFormat(), reads_tools=server.reads_tools)


class FunctionChoice(ModelChoice):
    """`python:MODULE:FUNCTION`."""

    is_function = True

    def check(self) -> None:
        options = self.options
        note_secrets(key_in(options.key_variable))
        self._function = function = FunctionModel(self.spec, options)
        self.fingerprint, self.source = function.fingerprint, function.source
        self.takes_inputs = "inputs" in function.takes
        if options.sampling and "sampling" not in function.takes:
            raise InputError(
                f"{options.name} would not get the sampling options ({', '.join(options.sampling)}). "
                "Leave them out, or give the function a parameter named sampling."
            )
        if options.stream and options.role == "model":
            raise InputError(f"--eval-stream needs an endpoint, and {options.name} returns its response whole")

    def open(self, cleanup: ExitStack) -> Model:
        return self._function


_BY_PREFIX: Mapping[str, type[ModelChoice]] = {
    "openai": EndpointChoice,
    "responses": ResponsesChoice,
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
