"""Reads flags and ini keys into checked settings."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

import pytest
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from cutscore.core.errors import InputError, suggest
from cutscore.core.escaping import printable
from cutscore.plugin.config.options import OPTIONS, PREFIX
from cutscore.plugin.private import unknown_ini_keys
from cutscore.runs.records import Shard

_PATHS = ("baseline", "out", "responses")
_SET_ELSEWHERE = {"model": "--eval-model", "n": "--eval-rollouts", "messages": "the benchmark", "stream": "cutscore"}


class Settings(BaseModel):
    """A field for each option."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model: str | None = None
    base_url: str | None = Field(default=None, repr=False)
    api_key_var: str | None = Field(default=None, repr=False)
    header: tuple[str, ...] = Field(default=(), repr=False)
    examples: int | None = Field(default=None, ge=1)
    rollouts: int = Field(default=1, ge=1, le=10_000)
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    sampling: Mapping[str, Any] = {}
    arg: tuple[str, ...] = ()
    concurrency: int = Field(default=32, ge=1, le=10_000)
    timeout: float = Field(default=600, gt=0)
    retries: int = Field(default=5, ge=0)
    price: tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]] | None = None
    gate: tuple[str, ...] = ()
    """The flags' gates, which must apply."""
    ini_gate: tuple[str, ...] = ()
    ini_arg: tuple[str, ...] = ()
    case_min: float | None = None
    max_errors: int = Field(default=0, ge=0)
    baseline: Path | None = None
    min_paired: float = Field(default=0.8, ge=0, le=1)
    out: Path | None = None
    resume: bool = False
    responses: Path | None = None
    shard: Shard | None = None

    @property
    def request_fields(self) -> dict[str, Any]:
        """All that a request carries besides its model and messages."""
        own = {"max_tokens": self.max_tokens, "temperature": self.temperature}
        return {**self.sampling, **{key: value for key, value in own.items() if value is not None}}

    @field_validator("examples", mode="before")
    @classmethod
    def _read_examples(cls, text: str) -> str | None:
        return None if text.strip() in ("all", "-1") else text

    @field_validator("sampling", mode="before")
    @classmethod
    def _read_sampling(cls, text: str) -> dict[str, Any]:
        fields = read_json_object(text)
        # The openai client's name for fields that it does not know; on the wire they stand beside the rest.
        if isinstance(fields.get("extra_body"), dict):
            fields |= fields.pop("extra_body")
        for key in ("extra_headers", "api_key"):
            if key in fields:
                raise ValueError(f"{key} would be saved with the run; use --eval-header or --eval-api-key-var")
        for key, owner in _SET_ELSEWHERE.items():
            if fields.get(key) not in (None, False) and (key, fields[key]) != ("n", 1):
                raise ValueError(f"{key!r} is set by {owner}")
        return fields

    @field_validator("price", mode="before")
    @classmethod
    def _read_price(cls, text: str) -> list[str]:
        if text.count(",") != 1:
            raise ValueError("give two prices per million tokens, as in 0.4,1.6")
        return [price.strip() for price in text.split(",")]

    @field_validator("shard", mode="before")
    @classmethod
    def _read_shard(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError("give I/N with I from 1 to N, as in 1/4")
        return Shard(index=int(match[1]), count=int(match[2]))

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.model and self.responses:
            raise ValueError("give either --eval-model or --eval-responses, not both")
        if self.resume and not self.out:
            raise ValueError("--eval-resume needs --eval-out=DIR, the run to continue")
        if self.resume and self.responses:
            raise ValueError("--eval-resume continues asking a model; saved responses are scored into a new folder")
        return self


def read_settings(config: pytest.Config) -> Settings:
    # pytest only warns of these, and a misspelt eval_gate would drop every gate.
    for key in unknown_ini_keys(config):
        if key.casefold().startswith(("eval_", "eval-")):
            raise InputError(f"unknown ini key {key!r}. {suggest(key, (PREFIX + option.name for option in OPTIONS))}")
    values: dict[str, Any] = {}
    flagged_source = any(config.getoption(PREFIX + name) is not None for name in ("model", "responses"))
    for option in OPTIONS:
        flag, ini = config.getoption(PREFIX + option.name), _ini_value(config, PREFIX + option.name)
        if isinstance(flag, str) and not flag.strip():
            raise InputError(f"{option.flag} is empty; is it given a variable that is not set?")
        if option.name in ("gate", "arg"):
            values[option.name], values["ini_" + option.name] = flag or (), ini
        elif option.repeats:
            values[option.name] = [*ini, *(flag or ())]
        elif flag is not None:
            values[option.name] = _path(flag, config.invocation_params.dir) if option.name in _PATHS else flag
        elif ini not in (None, "") and not (flagged_source and option.name in ("model", "responses")):
            folder = config.inipath.parent if config.inipath else config.invocation_params.dir
            values[option.name] = _path(ini, folder) if option.name in _PATHS else ini
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        flags = [option.flag + ": " for option in OPTIONS if (option.name,) == first["loc"][:1]]
        raise InputError("".join(flags) + first["msg"].removeprefix("Value error, ")) from None


def read_json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except ValueError as error:
        raise ValueError(f'not valid JSON ({error}); write it as \'{{"key": "value"}}\'') from None
    if not isinstance(value, dict):
        raise ValueError('not a JSON object; write it as \'{"key": "value"}\'')
    return value


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from None
    except OSError as error:
        raise pytest.UsageError(printable(f"{error.filename or 'the run folder'}: {error.strerror or error}")) from None


def _ini_value(config: pytest.Config, key: str) -> Any:
    try:
        value = config.getini(key)
    except (TypeError, ValueError) as error:  # a TOML value of another type
        raise InputError(str(error)) from None
    return str(value) if type(value) in (int, float) else value


def _path(text: str, folder: Path) -> Path:
    return folder / Path(text).expanduser()
