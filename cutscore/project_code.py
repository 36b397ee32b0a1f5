"""The user's own code: imports a function that is named as `python:MODULE:FUNCTION`, and fingerprints what it runs."""

import ast
import csv
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from cutscore.core.errors import InputError, suggest

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_IMPORTING_FUNCTIONS = {"import_module", "__import__", "importorskip"}


def import_function(spec: str, folders: Sequence[Path], option: str) -> tuple[Callable[..., Any], str]:
    """The function that `MODULE:FUNCTION` names, and its module's fingerprint.

    `FUNCTION` may be dotted, as in `chain.invoke`. `folders` go first on the import path, and `option` is for messages.
    """
    module_name, _, name = spec.partition(":")
    if not module_name or not name:
        raise InputError(f"{option}=python:{spec} must look like python:MODULE:FUNCTION")
    sys.path[:0] = dict.fromkeys(map(str, folders))
    try:
        module = import_module(module_name.removesuffix(".py").replace("/", "."))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {module_name} from {folders[0]}: {type(error).__name__}: {error}") from None
    found: Any = module
    for attribute in name.split("."):
        try:
            found = getattr(found, attribute)
        except AttributeError:
            hint = suggest(attribute, (each for each in dir(found) if not each.startswith("_")))
            raise InputError(f"{module_name} has no function {name!r}, which {option} names. {hint}") from None
        except Exception as error:  # a property is the user's code too
            raise InputError(f"cannot get {name} from {module_name}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise InputError(
            f"{module_name} has no function {name!r}, which {option} names: it is of type {type(found).__name__}"
        )
    return found, fingerprint(module)


def fingerprint(module: ModuleType) -> str:
    """A digest of the module's file, and of each file of the project that it imports, directly or not.

    The imports are read from the source, so one inside a function counts too, and every process gives the same answer.
    Libraries do not count, except for the module's own package where that is installed as one.
    """
    pending = [Path(module.__file__)] if module.__file__ else []
    sources: dict[Path, bytes] = {}
    while pending:
        file = pending.pop().resolve()
        if file not in sources and file.is_file():
            sources[file] = file.read_bytes().replace(b"\r\n", b"\n")
            pending += _imported_files(file, sources[file], module.__name__.partition(".")[0])
    return hashlib.sha256(b"\0".join(sorted(sources.values()))).hexdigest()[:16]


@cache
def is_library(file: Path) -> bool:
    """Whether the file belongs to Python, to an installed package or to cutscore, and not to the user's project."""
    ours = [Path(sysconfig.get_path("stdlib")), Path(__file__).parent]
    if not _LIBRARY_FOLDERS.isdisjoint(file.parts) or any(map(file.is_relative_to, ours)):
        return True
    return any(file.relative_to(folder).as_posix() in _installed_in(folder) for folder in file.parents)


def own_source(function: Callable[..., Any]) -> str:
    """The text of the function itself, under any decorators. Empty where Python has none."""
    inner = inspect.unwrap(function)
    inner = inspect.unwrap(inner.func) if isinstance(inner, partial) else inner
    try:
        return inspect.getsource(inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner))
    except (OSError, TypeError):
        return ""


@cache
def _installed_in(folder: Path) -> frozenset[str]:
    """The files that an installer put in the folder, as with `pip --target`. An editable install lists no source."""
    files: set[str] = set()
    with suppress(OSError):
        for record in folder.glob("*.dist-info/RECORD"):
            files.update(row[0] for row in csv.reader(record.read_text("utf-8", "replace").splitlines()) if row)
    return frozenset(files)


def _imported_files(file: Path, source: bytes, own_package: str) -> Iterator[Path]:
    """The paths that the imports in this source may stand for. Most do not exist."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # a compiled module, or one that fails when it is imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _absolute_files(alias.name, own_package)
        elif isinstance(node, ast.ImportFrom):
            for name in (".".join(filter(None, [node.module, alias.name])) for alias in node.names):
                if node.level:
                    yield from _files_along(file.parent.joinpath(*[".."] * (node.level - 1)), name.split("."))
                else:
                    yield from _absolute_files(name, own_package)
        elif isinstance(node, ast.Call) and _called_name(node) in _IMPORTING_FUNCTIONS:
            if node.args and isinstance(node.args[0], ast.Constant) and not str(node.args[0].value).startswith("."):
                yield from _absolute_files(str(node.args[0].value), own_package)
            else:  # a name that is worked out could be that of any module nearby
                yield from (*file.parent.glob("*.py"), *file.parent.glob("*/*.py"))


def _called_name(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _absolute_files(name: str, own_package: str) -> Iterator[Path]:
    package, *parts = name.split(".")
    try:
        spec = find_spec(package)  # which imports nothing, for a name without dots
    except (ImportError, ValueError):
        return
    if spec is None:
        return
    if spec.submodule_search_locations is not None:
        files = [file for folder in spec.submodule_search_locations for file in _files_along(Path(folder), parts)]
    else:
        files = [Path(spec.origin)] if spec.has_location and spec.origin else []
    yield from (file for file in files if package == own_package or (file.is_file() and not is_library(file)))


def _files_along(folder: Path, parts: Sequence[str]) -> Iterator[Path]:
    """Each package and module on the way from a package's folder to a dotted name within it."""
    yield folder / "__init__.py"
    for part in parts:
        yield folder / f"{part}.py"
        folder /= part
        yield folder / "__init__.py"
