"""Splits English and Chinese text into tokens."""

import re
import unicodedata

from cutscore.metrics.chinese import cut

_CHINESE = re.compile("[\u4e00-\u9fa5]")


def token_pair(a: str, b: str) -> tuple[list[str], list[str]]:
    """Both texts as jieba's words if either has Chinese, otherwise split at white space."""
    if _CHINESE.search(a) or _CHINESE.search(b):
        return cut(a), cut(b)
    return a.split(), b.split()


def rouge_tokens(text: str) -> list[str]:
    """Lower-case words without punctuation, as rouge-score gives for ASCII. It would drop every other letter."""
    text = unicodedata.normalize("NFC", text.lower())
    return text.translate({ord(character): _spaced(character) for character in set(text)}).split()


def _spaced(character: str) -> str:
    name = unicodedata.name(character, "")
    if unicodedata.category(character)[0] not in "LMN" or name.startswith("VARIATION SELECTOR"):
        return " "
    return f" {character} " if name.startswith(("CJK", "HIRAGANA", "KATAKANA")) else character
