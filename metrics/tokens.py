"""Splits English and Chinese text into tokens."""

import re
import warnings
from functools import cache
from typing import Any

_CHINESE = re.compile("[\u4e00-\u9fa5]")
_IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff"
_ROUGE_TOKEN = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_{_IDEOGRAPHS}]+")


def token_pair(a: str, b: str) -> tuple[list[str], list[str]]:
    """Both texts as jieba's words if either has Chinese, otherwise split at white space."""
    if _CHINESE.search(a) or _CHINESE.search(b):
        return _jieba().lcut(a), _jieba().lcut(b)
    return a.split(), b.split()


def rouge_tokens(text: str) -> list[str]:
    return _ROUGE_TOKEN.findall(text.lower())


@cache
def _jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):
        import jieba

    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer
