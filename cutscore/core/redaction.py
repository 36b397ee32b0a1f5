"""Keeps secrets out of all that a run writes or shows.

The process has one list of known secrets. Each file is written through `redacted_bytes`, and each text is shown through
`printable`, which calls `redacted`. Both also mask what has a secret's shape. Errors and captured output, which are
never scored, go through `redacted_error`, and so also lose what only might be secret.
"""

import json
import os
import re
import threading
from collections.abc import Iterable
from urllib.parse import quote_plus

from cutscore.core.key_shapes import forget_spared, masked, masked_at_cuts, masked_bytes, spare

HIDDEN = "***"

_CREDENTIAL_FIELD = re.compile("key|token|secret|auth|cookie", re.IGNORECASE)
_CREDENTIAL_VARIABLE = re.compile("(key|token|secret|password)$", re.IGNORECASE)
_SUSPECT_VARIABLE = re.compile("key|token|secret|password", re.IGNORECASE)
# A test's own code picks its model, so only this variable can tell us the name. A key is not made of short words.
_MODEL_VARIABLE = re.compile(r"(\w*_)?MODEL_KEY=[a-f]*[g-z][a-z\d]{0,11}([-_./:][a-z\d]{1,10})+", re.IGNORECASE)
# A shorter value is a placeholder such as EMPTY, or a word, which a response may rightly contain.
_SHORTEST_SECRET = 16
# A shorter value is a setting, as in MAX_TOKENS=1024 or TOKENIZERS_PARALLELISM=false.
_SHORTEST_SUSPECT_VARIABLE = 8
_SHORTEST_SUSPECT_FIELD = 4
# pytest cuts the middle out of a long value, and leaves both of its ends.
_FRAGMENT = re.compile(r"[\w-]{10,}")
_WHERE = re.compile(r"(?<! ) ++\+ ++where ")

# Each is replaced whole, never changed, since several threads read them. The longest text comes first.
_secrets: dict[str, str] = {}
"""Each spelling of a secret, with words that say where it is from."""
_suspects: tuple[str, ...] = ()
_names: frozenset[str] = frozenset()
_noted_variables: set[tuple[str | bytes, str | bytes]] = set()
_changing = threading.Lock()


def note_credentials(key: str, fields: Iterable[tuple[str, str]] = ()) -> None:
    """Hide a key from now on, and the values of `fields`, which are the headers and such that are sent beside it."""
    named = [("key", key), *((name, value) for name, value in fields if value != "application/json")]
    secrets = _spellings((value for name, value in named if _CREDENTIAL_FIELD.search(name)), _SHORTEST_SECRET)
    suspects = _spellings((value for _, value in named), _SHORTEST_SUSPECT_FIELD)
    _add(dict.fromkeys(secrets, "a credential that cutscore sends"), suspects)


def note_environment() -> None:
    """Hide the secrets that the environment holds now. Call it after user code has run, which may load a .env file."""
    global _noted_variables
    # `os.environ` decodes each variable whenever it is read, and this runs for every case.
    variables = set(getattr(os.environ, "_data", os.environ).copy().items())
    for raw_name, raw_value in variables - _noted_variables:
        if _SUSPECT_VARIABLE.search(name := os.fsdecode(raw_name)):
            value = os.fsdecode(raw_value).strip()
            if _MODEL_VARIABLE.fullmatch(f"{name}={value}"):
                continue
            is_credential = _CREDENTIAL_VARIABLE.search(name) and not (" " in value or value.startswith("/"))
            secrets = _spellings([value] if is_credential else [], _SHORTEST_SECRET)
            _add(dict.fromkeys(secrets, f"the secret in {name}"), _spellings([value], _SHORTEST_SUSPECT_VARIABLE))
    _noted_variables = variables


def note_names(*names: str | None) -> None:
    """Never hide these names of models or benchmarks, even where a variable such as MODEL_KEY holds one."""
    global _names
    if new := set(filter(None, names)) - _names:
        spare(new)
        _names |= new
        _add({}, set())


def forget_secrets() -> None:
    """Forget all that was noted. Call it at the end of a run, since one process may make several."""
    global _secrets, _suspects, _names, _noted_variables
    _secrets, _suspects, _names, _noted_variables = {}, (), frozenset(), set()
    forget_spared()


def redacted(text: str) -> str:
    """The text without known secrets, and without what has a secret's shape."""
    for secret in _secrets:
        text = text.replace(secret, HIDDEN)
    return masked(text)


def redacted_bytes(content: bytes) -> bytes:
    return masked_bytes(without_known_secrets(content))


def without_known_secrets(content: bytes) -> bytes:
    """The content without known secrets. What only has a secret's shape stays, since it is still to be scored."""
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
    if "..." not in text:
        return text
    if _secrets:
        text = _FRAGMENT.sub(lambda word: HIDDEN if any(word[0] in each for each in _secrets) else word[0], text)
    return masked_at_cuts(text)


def secret_in(values: Iterable[object]) -> str | None:
    """Says which known secret one of the values holds, if any."""
    note_environment()
    text = "\n".join(map(str, values)) if _secrets else ""
    return next((source for secret, source in _secrets.items() if secret in text), None)


def without_where_lines(message: str) -> str:
    """A failed assert's message up to pytest's `where` lines, which show the objects that it read, such as settings."""
    return _WHERE.split(message, maxsplit=1)[0].removesuffix("\nE").rstrip()


def _add(secrets: dict[str, str], suspects: set[str]) -> None:
    global _secrets, _suspects

    def kept(values: Iterable[str]) -> list[str]:
        return sorted((each for each in values if not any(_is_in_name(each, name) for name in _names)), key=len)[::-1]

    with _changing:
        secrets = secrets | _secrets
        # Digits alone could be a number in a JSON file, which would be unreadable without it.
        _secrets = {each: secrets[each] for each in kept(secrets) if not each.isdecimal()}
        _suspects = tuple(kept({*_suspects, *suspects}))


def _is_in_name(value: str, name: str) -> bool:
    """Whether it is the name, or a whole part of it, as after `responses:` or `openai/`."""
    return value in name and bool(re.search(rf"(?<![^:/]){re.escape(value)}(?![^:/])", name))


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
