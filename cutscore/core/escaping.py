"""Makes text from users and models safe to show."""

import re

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
