"""Spells a test's parameters as JSON values that are the same in every process and on every machine."""

import dataclasses
import hashlib
import math
import os
import re
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from cutscore.core.escaping import as_text

_SPELT_AS_TEXT = (date, time, timedelta, Decimal, Fraction, UUID, complex, range)


class NoStableFormError(Exception):
    """The value, or one within it, is known only by its place in memory. The text is the name of its type."""


def stable_form(value: Any, root: Path) -> Any:
    """A JSON value that is equal for equal values. A path is spelt from `root`, the project's folder."""
    try:
        return _form(value, root)
    except RecursionError:
        raise NoStableFormError(f"{type(value).__name__} that holds itself") from None


def without_folder(form: Any, root: Path) -> Any:
    """A stable form whose texts spell a path in the project from its folder, which differs between machines."""
    if isinstance(form, str):
        return form.replace(f"{root}{os.sep}", "") if form != str(root) else "."
    if isinstance(form, list):
        return [without_folder(each, root) for each in form]
    if isinstance(form, dict):
        return {key: without_folder(each, root) for key, each in form.items()}
    return form


def _form(value: Any, root: Path) -> Any:
    if isinstance(value, Enum):
        return _form(value.value, root) if isinstance(value.value, str) else value.name
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple):
        return [_form(each, root) for each in value]
    if isinstance(value, Mapping):
        return {as_text(_form(key, root)): _form(each, root) for key, each in value.items()}
    if isinstance(value, Set):
        return sorted((_form(each, root) for each in value), key=as_text)
    if isinstance(value, BaseModel):
        return _form(dict(value), root)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _form(getattr(value, field.name), root) for field in dataclasses.fields(value)}
    if isinstance(value, bytes):
        return f"{len(value)} bytes, {hashlib.sha256(value).hexdigest()[:16]}"
    if isinstance(value, PurePath):
        return (value.relative_to(root) if value.is_relative_to(root) else value).as_posix()
    if isinstance(value, re.Pattern):
        return _form(value.pattern, root)
    if isinstance(value, _SPELT_AS_TEXT):
        return str(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return _form(value.tolist(), root)
    raise NoStableFormError(type(value).__name__)
