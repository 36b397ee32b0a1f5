"""ROUGE-L F1 by its two definitions in use: the `rouge-score` package's and the `rouge` package's."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from types import SimpleNamespace

from rapidfuzz.distance import LCSseq

# rouge-score fills a table in Python, with a cell for each pair of tokens.
_LARGEST_TABLE = 50_000


def rouge_l_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    if len(response) * len(target) > _LARGEST_TABLE:
        return 2 * LCSseq.similarity(response, target) / (len(response) + len(target))

    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=list))
    return float(scorer.score(target, response)["rougeL"].fmeasure)


def union_rouge_l(hypothesis: str, reference: str) -> float:
    """What the `rouge` package computes, without its crashes on long or empty text.

    It counts the distinct words in the longest common subsequences of all pairs of sentences.
    """
    hypotheses, references = _sentences(hypothesis), _sentences(reference)
    given, wanted = set[str]().union(*hypotheses), set[str]().union(*references)
    shared = given & wanted
    matched: set[str] = set()
    for sentence in references:
        if not matched.issuperset(shared.intersection(sentence)):
            places = _places_as_bits(sentence, shared)
            for other in hypotheses:
                if not places.keys().isdisjoint(other):
                    matched.update(_common_subsequence(sentence, places, other))
    if not matched:
        return 0.0
    precision, recall = len(matched) / len(given), len(matched) / len(wanted)
    return 2.0 * (precision * recall / (precision + recall + 1e-8))


def _sentences(text: str) -> set[tuple[str, ...]]:
    # In that package a blank between two full stops is a sentence of one empty word.
    return {tuple(piece.split() or [""]) for piece in set(text.strip().split(".")) if piece}


def _places_as_bits(words: Sequence[str], wanted: Set[str]) -> dict[str, int]:
    bitmaps: defaultdict[str, bytearray] = defaultdict(lambda: bytearray(len(words) // 8 + 1))
    for place, word in enumerate(words):
        if word in wanted:
            bitmaps[word][place // 8] |= 1 << place % 8
    return {word: int.from_bytes(bitmap, "little") for word, bitmap in bitmaps.items()}


def _common_subsequence(words: Sequence[str], places: Mapping[str, int], other: Sequence[str]) -> Iterator[str]:
    """The words of the one longest common subsequence that the `rouge` package picks; another would score otherwise.

    Each column of the usual table is one integer, with a 0 bit in each row where the length rises (Hyyrö, 2004).
    """
    rows = (1 << len(words)) - 1
    column = rows
    steps = []
    for word in other:
        if word in places:
            hits = column & places[word]
            before, column = column, ((column + hits) | (column - hits)) & rows
            steps.append((word, before, column))
    for word, before, column in reversed(steps):
        hits = places[word] & rows
        in_last_row = hits > rows >> 1
        if in_last_row or (column & rows).bit_count() < (before & rows).bit_count():
            yield word
            rows = (1 << hits.bit_length() - 1) - 1
