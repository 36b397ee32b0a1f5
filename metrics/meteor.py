"""METEOR on tokens: nltk's alignment and default weights, with the shipped synonyms."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from types import SimpleNamespace

from cutscore.metrics.synonyms import synonyms

_ALPHA, _BETA, _GAMMA = 0.9, 3.0, 0.5
_WORDS_CACHED = 2**15
_LOPSIDED = 4


def meteor_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    from nltk.translate.meteor_score import align_words

    in_response, in_target = _places_to_align(response, target)
    aligned, _, _ = align_words(
        [response[place] for place in in_response],
        [target[place] for place in in_target],
        stemmer=_stemmer(),
        wordnet=SimpleNamespace(synsets=_synsets),
    )
    matches = {(in_response[i], in_target[j]) for i, j in aligned}
    if not matches:
        return 0.0
    precision, recall = len(matches) / len(response), len(matches) / len(target)
    chunks = sum((i - 1, j - 1) not in matches for i, j in matches)
    mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
    return float((1 - _GAMMA * (chunks / len(matches)) ** _BETA) * mean)


def _places_to_align(response: Sequence[str], target: Sequence[str]) -> tuple[Sequence[int], Sequence[int]]:
    """Where one text is far longer, as when a model loops, this leaves out the tokens that cannot be matched."""
    shorter, longer = sorted([len(response), len(target)])
    if longer <= _LOPSIDED * shorter:
        return range(len(response)), range(len(target))
    response_stems, target_stems = (
        {token: _stemmer().stem(token.lower()) for token in set(tokens)} for tokens in (response, target)
    )
    available = set(target_stems.values())
    partners = {stem: ({stem} | synonyms(stem)) & available for stem in set(response_stems.values())}
    sought = set[str]().union(*partners.values())
    return (
        _last_places(response, {token for token, stem in response_stems.items() if partners[stem]}, shorter),
        _last_places(target, {token for token, stem in target_stems.items() if stem in sought}, shorter),
    )


def _last_places(tokens: Sequence[str], wanted: Iterable[str], most_matches: int) -> list[int]:
    """nltk matches a word's last occurrences first, so it never reaches those before the last `most_matches`."""
    places: dict[str, deque[int]] = {token: deque(maxlen=most_matches) for token in wanted}
    for place, token in enumerate(tokens):
        if token in places:
            places[token].append(place)
    return sorted(chain.from_iterable(places.values()))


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
