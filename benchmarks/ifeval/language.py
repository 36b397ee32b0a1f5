"""Tells a text's language, and counts its sentences and words. Nothing here is downloaded or random."""

from functools import cache
from typing import Any

# Punkt's trained model is a download, so it is given the common abbreviations in its place.
_ABBREVIATIONS = "mr mrs ms dr prof st jr sr vs inc ltd co corp mt gen col lt e.g i.e a.m p.m u.s u.s.a u.k d.c ph.d"
# Having seen these in lower case, it takes one with a capital for a sentence's start, as in `plan B. The next`.
_NEVER_NAMES = """
    so the this that these those there here it he she we they you his her its our their my your it's that's let let's
    in on at as if for with from by but and or however then also when while what why how after before each some please
"""
# In the log of the odds. On a few words, such as `hello world`, many languages come this close to the likeliest.
_TOO_CLOSE_TO_TELL = 5
_LONGEST_SAMPLE = 10_000


def is_written_in(text: str, language: str) -> bool:
    """Whether no language is clearly likelier than the one with this ISO 639-1 code. Without letters it is in none."""
    import py3langid

    # The detector has learnt from ordinary text, and is misled by capitals.
    scores: dict[str, float] = dict(py3langid.rank(text[:_LONGEST_SAMPLE].lower()))
    is_close = language in scores and max(scores.values()) - scores[language] < _TOO_CLOSE_TO_TELL
    return bool(is_close) and any(map(str.isalpha, text))


def count_sentences(text: str) -> int:
    return len(_sentence_splitter().tokenize(text))


def count_capital_words(text: str) -> int:
    from nltk.tokenize import NLTKWordTokenizer

    words = map(NLTKWordTokenizer().tokenize, _sentence_splitter().tokenize(text))
    return sum(word.isupper() for sentence in words for word in sentence)


@cache
def _sentence_splitter() -> Any:
    from nltk.tokenize.punkt import PunktSentenceTokenizer, PunktTrainer

    parameters = PunktTrainer(_NEVER_NAMES).get_params()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)
