"""Makes text from users and models safe to show."""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence

from cutscore.core.redaction import redacted

# Controls drive a terminal, bidirectional overrides reorder what is read, and the rest cannot be encoded in XML.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text without secrets, and with each unsafe character as its Python escape. Tabs and line feeds stay."""
    text = redacted(text)
    return text if text.isprintable() else _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, limit: int) -> str:
    """The printable text on one line, cut to about `limit` characters."""
    return printable(shortened(" ".join(redacted(text).split()), limit))


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, which end in dots if the text was cut."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shell_command(words: Sequence[str]) -> str:
    """The command, quoted for the shell and on one line however long, so that it can be pasted."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return printable(join(words)).replace("\n", r"\n")
