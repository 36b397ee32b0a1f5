"""Records to and from JSON values."""

import dataclasses
import hashlib
import json
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from cutscore.core.errors import InputError

T = TypeVar("T")
_CANONICAL = json.JSONEncoder(sort_keys=True, allow_nan=False)


def fields_of(record: Any) -> dict[str, Any]:
    """One level of a dataclass. As the `default` of `json.dumps` it encodes a whole record, without copying it."""
    return {name: getattr(record, name) for name in _field_names(record.__class__)}


def part_of(record: Any, kind: type[T]) -> T:
    """The fields that a dataclass inherits from `kind`, as one of that class."""
    return kind(**{name: getattr(record, name) for name in _field_names(kind)})  # type: ignore[arg-type]


def digest(value: Any) -> str:
    """A digest of a JSON value. Released run folders hold these, so the method cannot change."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:16]


def decode(kind: type[T], value: Any, where: str) -> T:
    try:
        record: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join(filter(None, [where, ".".join(map(str, first["loc"])), first["msg"]]))) from None
    return record


def shared(mapping: Mapping[str, T]) -> Mapping[str, T]:
    """An equal mapping that other records may hold too. Most of 50,000 cases have the same few tags and scores."""
    return _mapping_of(tuple(mapping.items()))


@lru_cache(maxsize=1024)
def _mapping_of(items: tuple[tuple[str, Any], ...]) -> Mapping[str, Any]:
    # `intern` refuses a subclass of str, such as a user's enum.
    return {sys.intern(str.__str__(name)): value for name, value in items}


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
