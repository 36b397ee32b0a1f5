"""The run's own command line, as it may be shown or sent to a worker."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from cutscore.core.escaping import shell_command
from cutscore.core.redaction import HIDDEN

_HEADER = re.compile(
    r"((?:--eval-(?:judge-)?header|--header|(?:-o|--override-ini=)?eval_(?:judge_)?header)[= ])(.*)", re.DOTALL
)
_URL = re.compile(
    r"((?:--eval-(?:judge-)?base-url|--api-base-url|(?:-o|--override-ini=)?eval_(?:judge_)?base_url)[= ]|-b[= ]?)(.*)"
)


@dataclass(frozen=True, eq=False)  # pytest 8 keeps its plugins in a set
class TypedCommand:
    """Given to pytest as a plugin by `cutscore run`, so that the command to resume is the one that the user typed."""

    words: Sequence[str]


def without_secrets(words: Sequence[str]) -> list[str]:
    """The words with each header's value, and each URL's password and query, hidden."""

    def hide(previous: str, word: str) -> str:
        for option, hide_value in ((_HEADER, _hide_header), (_URL, _hide_url)):
            if match := option.fullmatch(word):
                return match[1] + hide_value(match[2])
            if (match := option.fullmatch(f"{previous} ")) and not match[2]:
                return hide_value(word)
        return word

    return list(map(hide, ["", *words], words))


def resume_command(config: pytest.Config, folder: str) -> str:
    """The command that the user typed, with the options that continue the run in `folder`."""
    typed = [plugin for plugin in config.invocation_params.plugins or () if isinstance(plugin, TypedCommand)]
    words = without_secrets(typed[0].words if typed else ["pytest", *config.invocation_params.args])
    words = [word for word in words if word not in ("--lf", "--last-failed")]  # which would now select fewer cases
    end = words.index("--") if "--" in words else len(words)
    added = [] if config.getoption("eval_out") else [f"--eval-out={folder}"]
    added += [] if "--eval-resume" in words else ["--eval-resume"]
    return shell_command([*words[:end], *added, *words[end:]])


def _hide_header(header: str) -> str:
    name, colon, _ = header.partition(":")
    return f"{name}: {HIDDEN}" if colon else HIDDEN


def _hide_url(url: str) -> str:
    return re.sub(r"\?.*", f"?{HIDDEN}", re.sub(r"(?<=://)[^/?]*@", f"{HIDDEN}@", url))
