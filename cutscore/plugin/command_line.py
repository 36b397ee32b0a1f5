"""The run's own command line, as it may be shown or sent to a worker."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from cutscore.fixtures.address import HIDDEN

_HEADER_FLAGS = ("--eval-header", "--header")
_INLINE_HEADER = re.compile(r"(--eval-header=|--header=|(?:-o|--override-ini=)?eval_header=)(.*)", re.DOTALL)
_URL_LOGIN = re.compile(r"(?<=://)[^/?]*@")
_URL_QUERY = re.compile(r"(https?://[^?]*\?).*")


@dataclass(frozen=True)
class TypedCommand:
    """Given to pytest as a plugin by `cutscore run`, so that the command to resume is the one that the user typed."""

    words: Sequence[str]


def without_secrets(words: Sequence[str]) -> list[str]:
    def hide(previous: str, word: str) -> str:
        if previous in _HEADER_FLAGS:
            return _hide_header(word)
        if match := _INLINE_HEADER.fullmatch(word):
            return match[1] + _hide_header(match[2])
        return _URL_QUERY.sub(rf"\1{HIDDEN}", _URL_LOGIN.sub(f"{HIDDEN}@", word))

    return list(map(hide, ["", *words], words))


def resume_command(config: pytest.Config, folder: str) -> str:
    typed = [plugin for plugin in config.invocation_params.plugins or () if isinstance(plugin, TypedCommand)]
    words = without_secrets(typed[0].words if typed else ["pytest", *config.invocation_params.args])
    end = words.index("--") if "--" in words else len(words)
    added = [] if config.getoption("eval_out") else [f"--eval-out={folder}"]
    added += [] if "--eval-resume" in words else ["--eval-resume"]
    return shlex.join([*words[:end], *added, *words[end:]])


def _hide_header(header: str) -> str:
    name, colon, _ = header.partition(":")
    return f"{name}: {HIDDEN}" if colon else HIDDEN
