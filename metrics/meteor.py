"""METEOR on tokens: nltk's alignment and default weights, with the shipped synonyms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from types import SimpleNamespace

from cutscore.metrics.synonyms import synonyms

_WORDS_CACHED = 2**15


def meteor_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    from nltk.translate.meteor_score import single_meteor_score

    wordnet = SimpleNamespace(synsets=_synsets)
    return float(single_meteor_score(target, response, stemmer=_stemmer(), wordnet=wordnet))


@cache
def _stemmer() -> SimpleNamespace:
    from nltk.stem.porter import PorterStemmer

    return SimpleNamespace(stem=lru_cache(_WORDS_CACHED)(PorterStemmer().stem))


@dataclass(frozen=True, slots=True)
class _Synonym:
    """As much of nltk's Synset and Lemma as its alignment calls: a synset whose one lemma is itself."""

    word: str

    def lemmas(self) -> tuple["_Synonym"]:
        return (self,)

    def name(self) -> str:
        return self.word


@lru_cache(_WORDS_CACHED)
def _synsets(word: str) -> list[_Synonym]:
    return [_Synonym(name) for name in synonyms(word)]
