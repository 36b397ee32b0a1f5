"""Cuts Chinese text into jieba's words."""

import re
import warnings
from functools import cache
from typing import Any

# jieba takes quadratic time on a run of characters that form no word, which is what a looping model writes.
_LONGEST_RUN = re.compile("([\u4e00-\u9fd5]{4000})")


def cut(text: str) -> list[str]:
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
