"""Reads `--eval-suite` and `eval_suite`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from cutscore.core.errors import InputError
from cutscore.plugin.config.option_values import OptionValues, project_folder

_SUITE = re.compile(r"(?:(?P<name>[\w-]+)\s*=\s*)?(?P<path>.+)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Suite:
    """A folder or file whose tests are the examples of one benchmark."""

    name: str
    path: str
    """From pytest's root folder, since a worker may have the project elsewhere."""

    def location(self, config: pytest.Config) -> Path:
        return Path(os.path.normpath(config.rootpath / self.path))


def read_suites(config: pytest.Config, options: OptionValues) -> list[Suite]:
    """Those of the ini file, and those of the flags. Raises `InputError`."""
    given = [_read(text, project_folder(config), config) for text in options.ini_suite]
    given += [_read(text, config.invocation_params.dir, config) for text in options.suite]
    suites = list(dict.fromkeys(given))
    for place, suite in enumerate(suites):
        for other in suites[:place]:
            if other.name == suite.name:
                raise InputError(
                    f"the suites {other.path} and {suite.path} are both named {suite.name}. Name one: NAME={suite.path}"
                )
            if other.path == suite.path:
                raise InputError(f"{suite.path} is given as two suites, {other.name} and {suite.name}")
    return suites


def _read(text: str, start: Path, config: pytest.Config) -> Suite:
    if not (match := _SUITE.fullmatch(text.strip())):
        raise InputError("--eval-suite is empty; is it given a variable that is not set?")
    path = Path(os.path.normpath(start / Path(match["path"]).expanduser()))
    if not path.exists():
        raise InputError(f"the suite {match['path']} does not exist: there is no folder or file {path}")
    name = match["name"] or as_name(path.name.removeprefix("test_").removesuffix(".py"))
    return Suite(name, Path(os.path.relpath(path, config.rootpath)).as_posix())


def as_name(text: str) -> str:
    """The text as a benchmark's name, which a gate must be able to hold."""
    return re.sub(r"[^\w-]+", "-", text)
