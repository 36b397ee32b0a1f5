"""Reads each option's value from its flag or its ini key, and checks it by itself. `settings` puts them together."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator

from cutscore.core.errors import InputError, suggest
from cutscore.core.escaping import printable
from cutscore.core.redaction import redacted_error
from cutscore.plugin.config.options import OPTIONS, PREFIX
from cutscore.plugin.private import unknown_ini_keys
from cutscore.runs.records import Shard
from cutscore.runs.spending import UNNAMED
from cutscore.verdict.gates import parse_gate

_Price = tuple[Annotated[float, Field(ge=0)], ...]
_ModelName = Annotated[str, StringConstraints(strip_whitespace=True)]
# A second value would silently replace the first, and a user who types two expects both to count.
_ADVICE_ON_REPEATS = {
    **dict.fromkeys(("model", "responses", "baseline"), "Make a run for each, and rank them with `cutscore compare`."),
    **dict.fromkeys(("sampling", "judge_sampling"), "Put all the fields in one JSON object."),
}
_PATHS = ("baseline", "out", "responses")
_SET_ELSEWHERE = {
    "model": "--eval-model",
    "n": "--eval-rollouts",
    "messages": "the benchmark",
    "stream": "--eval-stream",
}


class OptionValues(BaseModel):
    """A field for each option."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    flags: frozenset[str]
    """The names of the options that were given as flags."""

    model: _ModelName | None = None
    base_url: str | None = Field(default=None, repr=False)
    api_key_var: str | None = Field(default=None, repr=False)
    header: tuple[str, ...] = Field(default=(), repr=False)
    suite: tuple[str, ...] = ()
    ini_suite: tuple[str, ...] = ()
    variant: str | None = None
    examples: int | None = Field(default=None, ge=1)
    stream: bool = False
    trust_server: bool = False
    rollouts: int = Field(default=1, ge=1, le=10_000)
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    sampling: Mapping[str, Any] = {}
    arg: tuple[str, ...] = ()
    concurrency: int = Field(default=32, ge=1, le=10_000)
    timeout: float = Field(default=600, gt=0)
    retries: int = Field(default=5, ge=0)
    price: Mapping[str, _Price] = {}
    hide_calls: bool = False
    max_turns: int = Field(default=30, ge=1)
    judge: _ModelName | None = None
    judge_base_url: str | None = Field(default=None, repr=False)
    judge_api_key_var: str | None = Field(default=None, repr=False)
    judge_header: tuple[str, ...] = Field(default=(), repr=False)
    judge_sampling: Mapping[str, Any] = {}
    judge_price: _Price | None = None
    judge_concurrency: int | None = Field(default=None, ge=1, le=10_000)
    max_cost: float | None = Field(default=None, gt=0)
    rpm: float | None = Field(default=None, gt=0)
    stop_early: bool = False
    stop_risk: float = Field(default=0.01, gt=0, lt=0.5)
    stop_seed: int | None = None
    only: tuple[str, ...] = ()
    gate: tuple[str, ...] = ()
    """The flags' gates, which must apply."""
    ini_gate: tuple[str, ...] = ()
    ini_arg: tuple[str, ...] = ()
    case_min: float | None = None
    max_errors: int = Field(default=0, ge=0)
    baseline: Path | None = None
    min_paired: float = Field(default=0.8, ge=0, le=1)
    partial: bool = False
    out: Path | None = None
    resume: bool = False
    responses: Path | None = None
    shard: Shard | None = None

    @property
    def baseline_is_flag(self) -> bool:
        return "baseline" in self.flags

    @field_validator("gate", "ini_gate")
    @classmethod
    def _read_gates(cls, texts: Sequence[str]) -> tuple[str, ...]:
        """So that a bad gate is refused before any data is loaded."""
        return tuple(parse_gate(text).text for text in texts)

    @field_validator("stop_risk", "min_paired", mode="before")
    @classmethod
    def _read_share(cls, text: str) -> str | float:
        return float(text.strip()[:-1]) / 100 if text.strip().endswith("%") else text

    @field_validator("examples", mode="before")
    @classmethod
    def _read_examples(cls, text: str) -> str | None:
        return None if text.strip() in ("all", "-1") else text

    @field_validator("sampling", "judge_sampling", mode="before")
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
    def _read_prices(cls, texts: Sequence[str]) -> dict[str, list[str]]:
        parts = (text.rpartition("=") for text in texts if text.strip())
        return {model.strip() or UNNAMED: cls._read_price(price) for model, _, price in parts}

    @field_validator("judge_price", mode="before")
    @classmethod
    def _read_price(cls, text: str) -> list[str]:
        if text.count(",") not in (1, 2):
            raise ValueError("give two prices per million tokens, as in 0.4,1.6, and perhaps a third for cached ones")
        return [price.strip() for price in text.split(",")]

    @field_validator("shard", mode="before")
    @classmethod
    def _read_shard(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError("give I/N with I from 1 to N, as in 1/4")
        return Shard(index=int(match[1]), count=int(match[2]))


def read_options(config: pytest.Config) -> OptionValues:
    """A flag wins over its ini key, but adds to a list. Raises `InputError`."""
    _refuse_repeats(config.invocation_params.args)
    # pytest only warns of these, and a misspelt eval_gate would drop every gate.
    for key in unknown_ini_keys(config):
        if key.casefold().startswith(("eval_", "eval-")):
            raise InputError(
                f"unknown ini key {key!r}. {suggest(key, (PREFIX + each.name for each in OPTIONS if each.in_ini))}"
            )
    values: dict[str, Any] = {}
    given = {option.name for option in OPTIONS if config.getoption(PREFIX + option.name) is not None}
    overridden = _overridden(given)
    for option in OPTIONS:
        flag = config.getoption(PREFIX + option.name)
        ini: Any = _ini_value(config, PREFIX + option.name) if option.in_ini else ()
        if isinstance(flag, str) and not flag.strip():
            raise InputError(f"{option.flag} is empty; is it given a variable that is not set?")
        if option.name in ("gate", "arg", "suite"):
            values[option.name], values["ini_" + option.name] = flag or (), ini
        elif option.repeats:
            values[option.name] = [*(ini.splitlines() if isinstance(ini, str) else ini), *(flag or ())]
        elif flag is not None:
            values[option.name] = _path(flag, config.invocation_params.dir) if option.name in _PATHS else flag
        elif ini not in (None, "") and option.name not in overridden:
            values[option.name] = _path(ini, project_folder(config)) if option.name in _PATHS else ini
    if "model" in values and "responses" in values and "model" not in overridden:
        raise InputError("give either eval_model or eval_responses in the ini file, not both")
    try:
        return OptionValues(flags=frozenset(given), **values)
    except ValidationError as error:
        first = error.errors()[0]
        flags = [option.flag + ": " for option in OPTIONS if (option.name,) == first["loc"][:1]]
        raise InputError("".join(flags) + first["msg"].removeprefix("Value error, ")) from None


def project_folder(config: pytest.Config) -> Path:
    """The ini file's folder, or else the current one."""
    return config.inipath.parent if config.inipath else config.invocation_params.dir


def _refuse_repeats(words: Sequence[str]) -> None:
    """Only among the typed words: a flag may still replace one in `addopts`."""
    for flag, advice in ((each.flag, _ADVICE_ON_REPEATS.get(each.name)) for each in OPTIONS):
        values = [word.partition("=")[2] for word in words if word.startswith(f"{flag}=")]
        values += [value for word, value in pairwise(words) if word == flag]
        if advice and len(set(values)) > 1:
            raise InputError(f"{flag} is given more than once ({', '.join(values)}), and a run takes one. {advice}")


def _overridden(flags: Set[str]) -> set[str]:
    """The ini's keys that these flags set aside. Given as flags too, they are a mistake."""
    sources = {"model", "responses"}
    keys = set(sources) if flags & sources else set()
    if sources <= flags:
        keys |= {"baseline", "stop_early"}  # a baseline must be whole
        if "baseline" in flags:
            raise InputError("--eval-responses with --eval-model refreshes a baseline, and takes no --eval-baseline")
    if "only" in flags:
        keys |= {"out", "resume", "shard", "stop_early"}
        if clash := sorted(flags & {"gate", "baseline", "shard", "stop_early"}):
            raise InputError(f"--eval-only gives no verdict, and takes no --eval-{clash[0].replace('_', '-')}")
    return keys


def read_json_object(text: str) -> dict[str, Any]:
    """An option's value as a JSON object. Raises `ValueError`."""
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
    """Have pytest show bad input as one message, and exit with 4."""
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(printable(redacted_error(str(error)))) from None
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
