"""Splits text into tokens."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex

_CHINESE = re.compile("[\u4e00-\u9fa5]")
# jieba takes quadratic time on a run of characters that form no word, which is what a looping model writes.
_LONGEST_RUN = re.compile("([\u4e00-\u9fd5]{4000})")
# Line_Break=SA is Thai, Lao, Khmer, Burmese and the Tai scripts.
_UNSPACED_LETTER = regex.compile(
    r"((?=[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}"
    r"\p{Buginese}\p{Batak}\p{Tangut}\p{Nushu}])\X)"
)


def token_pair(a: str, b: str) -> tuple[list[str], list[str]]:
    """Both texts as jieba's words if either has Chinese, otherwise split at white space."""
    if _CHINESE.search(a) or _CHINESE.search(b):
        return chinese_words(a), chinese_words(b)
    return a.split(), b.split()


def word_pair(a: str, b: str) -> tuple[list[str], list[str]]:
    """`token_pair`, for other scripts without spaces too."""
    first, second = token_pair(a, b)
    return (first, second) if _CHINESE.search(a + b) else (split_unspaced(first), split_unspaced(second))


def chinese_words(text: str) -> list[str]:
    """`jieba.lcut(text)`, except that each run of 4,000 Chinese characters is cut on its own."""
    pieces = _LONGEST_RUN.split(text)
    words = {piece: _tokenizer().lcut(piece) for piece in set(pieces)}
    return [word for piece in pieces for word in words[piece]]


@cache
def _tokenizer() -> Any:
    """A tokenizer of our own, so that words added to jieba's global one move no score.

    Its `initialize` would log, and trust a cache file that all users of the machine share. This one is kept in memory.
    """
    # It warns of bad escapes when first compiled, and of pkg_resources when imported.
    with warnings.catch_warnings(action="ignore"):
        import jieba

    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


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
