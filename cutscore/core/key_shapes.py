"""Text that only looks like a secret: a provider's key, a private key, or a URL's password.

Each pattern takes linear time, and leaves JSON valid, since whole files pass through them.
"""

import re
import string
from collections.abc import Iterable

MASK = "***secret***"
"""Stands for such text. It differs from `***`, so that a saved response shows that it is not what was scored."""

_KEY_FORMS = (
    r"(?:sk|csk|xai|pplx|nvapi|tvly|glpat|xox[a-z]|xapp|pypi|bedrock-api-key|GOCSPX)-[\w-]{20,}+=*+",
    r"(?:sk|rk|gsk|hf|r8|fw|gh[pousr]|github_pat|npm|whsec|pcsk|lsv2|tgp|together|esecret)_(?:\w{1,24}_)?[^\W_]{20}[\w-]*+",
    r"(?:AIza|ya29\.|pa-|AQ\.)[\w-]{35,}+",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![^\W_])",
    r"ABSK[\w+/]{40,}+=*+",
    r"dapi[0-9a-f]{32}",
    r"SG\.[\w-]{22}\.[\w-]{43}",
    r"eyJ[^\W_]{8,}+\.[\w-]{8,}+\.[\w-]*+",  # a JSON Web Token
)
# A key starts a word, or follows an escape such as \n, %20 or a colour. It does not start within an escape.
_START = r"(?:(?<![^\W_])(?!(?<=\\)[nrtbf])|(?<=\\[nrtbf])|(?<=\\u\w{4})|(?<=%\w\w)|(?<=[\[;\d]\dm))"
_UNMISTAKABLE = r"sk-(?:proj|svcacct|ant-\w++|or-v1)-[\w-]{20,}+"  # also in the middle of a word
_KEY = re.compile(rf"{_UNMISTAKABLE}|{_START}(?:{'|'.join(_KEY_FORMS)})".encode())
_IN_URL = r"""[^\s"\\<>`@/:]|\\u[0-9a-f]{4}"""
_BEFORE_A_PASSWORD = rf"(://(?:{_IN_URL}|@)*+:)(?!\d*+[/?#,')\]]|\*\*\*@|:)"  # and not before a port
_PASSWORD = rf"(?:{_IN_URL}|/|:(?!//))++(?:@(?:{_IN_URL}|:)++(?=@))*+(?=@)"
# The first group of each stays. Each is tried only on a text that holds its clue.
_BY_CLUE = {
    b"@": _BEFORE_A_PASSWORD + _PASSWORD,
    b"Bearer ": r"(Bearer )[\w.~+/-]{20,}+=*+",
    b"PRIVATE KEY-": r"(PRIVATE KEY-----)(?:\s|\\++[nr])++[\w+/]{40}(?:[\w+/=\n]|\\++[nr])*+",
}
_PATTERNS = {clue: re.compile(pattern.encode()) for clue, pattern in _BY_CLUE.items()}

# `_KEY` is slow to scan with, so it is tried only in long words, which are quick to find once all letters are one.
SHORTEST_KEY = 20
_WORD_BYTES = f"{string.ascii_letters}{string.digits}_-.+/".encode()
_AS_ONE_LETTER = bytes.maketrans(_WORD_BYTES, b"a" * len(_WORD_BYTES))
_LONG_WORD = re.compile(b"a" * SHORTEST_KEY + b"a*")

# pytest cuts the middle out of a long value, and what is left of a key then has no shape.
_BEFORE_A_CUT = re.compile(r"(?<![\w-])[\w-]{8,}+(?=\.\.\.)")
_AFTER_A_CUT = re.compile(r"(?<=\.\.\.)[\w-]{8,}+")
_CUT_PASSWORD = re.compile(r"""(://[^\s/:'"]*+:)(?!\d*+[/.])[^\s'"@/]+?(?=\.\.\.)|(\.\.\.)[^\s'"@.]++(?=@)""")
_KEY_PREFIX = re.compile(r"sk[-_]|AIza|AKIA|ASIA|(?:gsk|hf|gh[pousr])_|xai-|xox")

_spared: set[bytes] = set()


def masked(text: str) -> str:
    """The text with `MASK` for each such part."""
    if len(text) < SHORTEST_KEY and "@" not in text:
        return text
    content = text.encode(errors="surrogatepass")
    clean = masked_bytes(content)
    return text if clean is content else clean.decode(errors="surrogatepass")


def masked_bytes(content: bytes) -> bytes:
    for clue, pattern in _PATTERNS.items():
        if clue in content:
            content = pattern.sub(lambda match: match[0] if match[0] in _spared else match[1] + MASK.encode(), content)
    for word in _LONG_WORD.finditer(content.translate(_AS_ONE_LETTER)):
        if _KEY.search(content, *word.span()):
            return _KEY.sub(lambda match: match[0] if match[0] in _spared else MASK.encode(), content)
    return content


def masked_at_cuts(text: str) -> str:
    """An error's text with `MASK` for what may be left of a key or a password on either side of three dots."""
    text = _CUT_PASSWORD.sub(lambda match: (match[1] or match[2]) + MASK, text)
    for pattern in (_BEFORE_A_CUT, _AFTER_A_CUT):
        text = pattern.sub(lambda match: MASK if _may_be_part_of_a_key(match[0]) else match[0], text)
    return text


def spare(names: Iterable[str]) -> None:
    """Never mask any part of these names, since results are found by them."""
    content = "\n".join(names).encode(errors="surrogatepass")
    if masked_bytes(content) != content:
        _spared.update(match[0] for pattern in (_KEY, *_PATTERNS.values()) for match in pattern.finditer(content))


def forget_spared() -> None:
    _spared.clear()


def _may_be_part_of_a_key(word: str) -> bool:
    """Whether it starts as a key does, or its characters change kind more often than in a word or a name."""
    return bool(_KEY_PREFIX.match(word)) or len(re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", word)) > 1
