"""nltk's METEOR, with WordNet 3.0's synonyms from a table that ships with the package, so nothing is downloaded."""

import json
import lzma
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

_WORDS_CACHED = 2**15


def meteor_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    from nltk.translate.meteor_score import single_meteor_score

    wordnet = SimpleNamespace(synsets=_synsets)
    return float(single_meteor_score(target, response, stemmer=_stemmer(), wordnet=wordnet))


def synonyms(word: str) -> set[str]:
    """The lower-case single words that share a sense with `word`, or with a word of which it is an inflection."""
    found: set[str] = set()
    for part_of_speech in _table():
        bases = part_of_speech["irregular"].get(word) or [
            word.removesuffix(ending) + base for ending, base in part_of_speech["endings"] if word.endswith(ending)
        ]
        for form in (word, *bases):
            found.update(part_of_speech["synonyms"].get(form, "").split())
    return found


@cache
def _table() -> Any:
    return json.loads(lzma.decompress((files("cutscore.metrics") / "data" / "synonyms.json.xz").read_bytes()))


@lru_cache(_WORDS_CACHED)
def _synsets(word: str) -> list[SimpleNamespace]:
    """The word's synonyms as one synset. nltk calls only a synset's `lemmas()`, and each lemma's `name()`."""
    lemmas = [SimpleNamespace(name=partial(str, name)) for name in synonyms(word)]
    return [SimpleNamespace(lemmas=lambda: lemmas)]


@cache
def _stemmer() -> SimpleNamespace:
    from nltk.stem.porter import PorterStemmer

    return SimpleNamespace(stem=lru_cache(_WORDS_CACHED)(PorterStemmer().stem))
