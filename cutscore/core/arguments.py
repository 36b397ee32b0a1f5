"""Builds a benchmark from arguments as people type them."""

import json
import random
import types
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ValidationError

from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError, suggest


def build(kind: type[Benchmark], args: Mapping[str, Any], seed: int) -> Benchmark:
    """The benchmark with these arguments, given `seed` if its own is None."""
    for key in args:
        if key not in kind.model_fields:
            raise InputError(f"{kind.name} has no argument {key!r}. {suggest(key, kind.model_fields)}")
    values = {key: _read(kind.model_fields[key].annotation, value) for key, value in args.items()}
    if needs_seed(kind, args):
        values["seed"] = seed
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(f"{kind.name}: " + "; ".join(map(_describe, error.errors()))) from None


def needs_seed(kind: type[Benchmark], args: Mapping[str, Any]) -> bool:
    field = kind.model_fields.get("seed")
    return field is not None and _read(field.annotation, args.get("seed", field.default)) is None


def draw_seed() -> int:
    # Not the global generator, which a plugin or a conftest.py may have seeded.
    return random.SystemRandom().randrange(1_000_000)


def _read(annotation: Any, value: Any) -> Any:
    """Turn the spellings of None, lists and objects into values. Pydantic reads numbers and booleans itself."""
    if not isinstance(value, str):
        return value
    choices = set(_origins(annotation))
    text = value.strip()
    if types.NoneType in choices and (text == "null" or (text.casefold() == "none" and str not in choices)):
        return None
    containers = [choice for choice in choices if issubclass(choice, Collection) and not issubclass(choice, str)]
    if not containers:
        return value
    if text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except ValueError:
            text = text.strip("[]")  # a shell has taken the quotes out of ["a","b"]
    return value if str in choices else [part.strip() for part in text.split(",") if part.strip()]


def _origins(annotation: Any) -> Iterator[type]:
    """The plain classes that an annotation allows."""
    origin = get_origin(annotation)
    if origin in (Union, types.UnionType):
        for member in get_args(annotation):
            yield from _origins(member)
    elif origin is Annotated:
        yield from _origins(get_args(annotation)[0])
    elif origin is Literal:
        yield from map(type, get_args(annotation))
    elif isinstance(origin or annotation, type):
        yield origin or annotation


def _describe(error: Any) -> str:
    message = str(error["msg"]).removeprefix("Value error, ")
    if not error["loc"]:
        return message
    if error["type"] == "missing":
        return f"the argument {error['loc'][0]} is required"
    return f"{error['loc'][0]}={error['input']!r}: {message}"
