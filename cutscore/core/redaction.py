"""Keeps secrets out of all that a run writes or shows.

The process has one list of secrets. Each file is written through `redacted_bytes`, and each text is shown through
`printable`, which calls `redacted`. Errors and captured output, which are never scored, go through `redacted_error`,
and so also lose what only might be secret.
"""

import json
import os
import re
from collections.abc import Iterable
from functools import cache
from urllib.parse import quote_plus

HIDDEN = "***"

_CREDENTIAL_FIELD = re.compile("key|token|secret|auth|cookie", re.IGNORECASE)
_CREDENTIAL_VARIABLE = re.compile("(key|token|secret|password)$", re.IGNORECASE)
_SUSPECT_VARIABLE = re.compile("key|token|secret|password", re.IGNORECASE)
# A shorter value is a placeholder such as EMPTY, or a word, which a response may rightly contain.
_SHORTEST_SECRET = 16
# A shorter value is a setting, as in MAX_TOKENS=1024 or TOKENIZERS_PARALLELISM=false.
_SHORTEST_SUSPECT_VARIABLE = 8
_SHORTEST_SUSPECT_FIELD = 4
# pytest cuts the middle out of a long value, and leaves both of its ends.
_FRAGMENT = re.compile(r"[\w-]{10,}")

# Each is replaced whole, never changed, since several threads read them. The longest text comes first.
_secrets: tuple[str, ...] = ()
_suspects: tuple[str, ...] = ()
_variables: dict[str, str | None] = {}
"""For each value that has been noted, the name of its environment variable. None for a key that we send."""


def note_credentials(key: str, fields: Iterable[tuple[str, str]] = ()) -> None:
    """Hide a key from now on, and the values of `fields`, which are the headers and such that are sent beside it."""
    _variables[key] = None
    named = [("key", key), *((name, value) for name, value in fields if value != "application/json")]
    _add(
        _spellings((value for name, value in named if _CREDENTIAL_FIELD.search(name)), _SHORTEST_SECRET),
        _spellings((value for _, value in named), _SHORTEST_SUSPECT_FIELD),
    )


def note_environment() -> None:
    """Hide the secrets that the environment holds now. Call it after user code has run, which may load a .env file."""
    for name in filter(_is_suspect, os.environ):
        value = os.environ.get(name, "").strip()  # a test on another thread may have removed it
        if value not in _variables:
            _variables[value] = name
            is_credential = _CREDENTIAL_VARIABLE.search(name) and not (" " in value or value.startswith("/"))
            _add(
                _spellings([value] if is_credential else [], _SHORTEST_SECRET),
                _spellings([value], _SHORTEST_SUSPECT_VARIABLE),
            )


def forget_secrets() -> None:
    """For the end of a run, since one process may make several."""
    global _secrets, _suspects
    _secrets = _suspects = ()
    _variables.clear()


def redacted(text: str) -> str:
    """The text without what surely is secret."""
    for secret in _secrets:
        text = text.replace(secret, HIDDEN)
    return text


def redacted_bytes(content: bytes) -> bytes:
    for secret in _secrets:
        content = content.replace(secret.encode(errors="surrogatepass"), HIDDEN.encode())
    return content


def redacted_error(text: str) -> str:
    """The text without all that might be secret. Call it before a text is shortened."""
    note_environment()
    text = redacted(text)
    for suspect in _suspects:
        if suspect in text:  # as a whole word, so that the placeholder key "test" leaves "pytest" alone
            text = re.sub(rf"(?<![^\W_]){re.escape(suspect)}(?![^\W_])", HIDDEN, text)
    if _secrets and "..." in text:
        text = _FRAGMENT.sub(lambda word: HIDDEN if any(word[0] in each for each in _secrets) else word[0], text)
    return text


def variable_leaked_in(text: str) -> str | None:
    """The name of an environment variable whose secret the text holds. A server may echo its own key."""
    note_environment()
    return next((_variables[secret] for secret in _secrets if _variables.get(secret) and secret in text), None)


@cache
def _is_suspect(variable: str) -> bool:
    return bool(_SUSPECT_VARIABLE.search(variable))


def _add(secrets: set[str], suspects: set[str]) -> None:
    global _secrets, _suspects
    # Digits alone could be a number in a JSON file, which would be unreadable without it.
    _secrets = tuple(sorted({*_secrets, *(each for each in secrets if not each.isdecimal())}, key=len, reverse=True))
    _suspects = tuple(sorted({*_suspects, *suspects}, key=len, reverse=True))


def _spellings(values: Iterable[str], shortest: int) -> set[str]:
    """Each value as it may come back: whole, without a word such as Bearer, or escaped."""
    bare = {form for value in values for form in (value, value.rpartition(" ")[2]) if len(form) >= shortest}
    in_json = {json.dumps(value)[1:-1] for value in bare}
    return {
        *bare,
        *in_json,
        *(json.dumps(value)[1:-1] for value in in_json),  # a tool call's arguments are JSON within JSON
        *(repr(value)[1:-1] for value in bare),
        *(quote_plus(value, errors="replace") for value in bare),
    }
