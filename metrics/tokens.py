"""Splits text into tokens."""

import re
import unicodedata
from collections.abc import Iterable

import regex

from cutscore.metrics.chinese import cut

_CHINESE = re.compile("[\u4e00-\u9fa5]")
# Line_Break=SA is Thai, Lao, Khmer, Burmese and the Tai scripts.
_UNSPACED_LETTER = regex.compile(
    r"((?=[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}"
    r"\p{Buginese}\p{Batak}\p{Tangut}\p{Nushu}])\X)"
)


def token_pair(a: str, b: str) -> tuple[list[str], list[str]]:
    """Both texts as jieba's words if either has Chinese, otherwise split at white space."""
    if _CHINESE.search(a) or _CHINESE.search(b):
        return cut(a), cut(b)
    return a.split(), b.split()


def word_pair(a: str, b: str) -> tuple[list[str], list[str]]:
    """`token_pair`, for other scripts without spaces too."""
    first, second = token_pair(a, b)
    return (first, second) if _CHINESE.search(a + b) else (split_unspaced(first), split_unspaced(second))


def split_unspaced(tokens: Iterable[str]) -> list[str]:
    """Makes a token of each letter, with its marks, in the scripts that put no spaces between words."""
    return _UNSPACED_LETTER.sub(r" \1 ", " ".join(tokens)).split()


def rouge_tokens(text: str) -> list[str]:
    """Lower-case words without punctuation, as rouge-score gives for ASCII. It would drop every other letter."""
    text = unicodedata.normalize("NFC", text.lower())
    return text.translate({ord(character): _spaced(character) for character in set(text)}).split()


def _spaced(character: str) -> str:
    name = unicodedata.name(character, "")
    if unicodedata.category(character)[0] not in "LMN" or name.startswith("VARIATION SELECTOR"):
        return " "
    return f" {character} " if name.startswith(("CJK", "HIRAGANA", "KATAKANA")) else character
