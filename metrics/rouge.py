"""ROUGE-L F1 by its two definitions in use: the `rouge-score` package's and the `rouge` package's."""

from collections.abc import Iterator, Sequence
from types import SimpleNamespace

from rapidfuzz.distance import LCSseq

# rouge-score fills a table in Python, with a cell for each pair of tokens.
_LARGEST_TABLE = 50_000


def rouge_l_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    """What `rouge-score` computes: the F1 of the longest common subsequence."""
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
    matched: set[str] = set()
    for sentence in references:
        for other in hypotheses:
            matched.update(_common_subsequence(sentence, other))
    if not matched:
        return 0.0
    precision, recall = len(matched) / len(given), len(matched) / len(wanted)
    return 2.0 * (precision * recall / (precision + recall + 1e-8))


def _sentences(text: str) -> set[tuple[str, ...]]:
    # In that package a blank between two full stops is a sentence of one empty word.
    return {tuple(piece.split() or [""]) for piece in set(text.strip().split(".")) if piece}


def _common_subsequence(words: Sequence[str], other: Sequence[str]) -> Iterator[str]:
    """The words of the one longest common subsequence that the `rouge` package picks; another would score otherwise."""
    lengths = [[0] * (len(other) + 1) for _ in range(len(words) + 1)]
    for i, word in enumerate(words):
        above, row = lengths[i], lengths[i + 1]
        for j, other_word in enumerate(other):
            row[j + 1] = above[j] + 1 if word == other_word else max(above[j + 1], row[j])
    i, j = len(words), len(other)
    while i and j:
        if words[i - 1] == other[j - 1]:
            i, j = i - 1, j - 1
            yield words[i]
        elif lengths[i - 1][j] > lengths[i][j - 1]:
            i -= 1
        else:
            j -= 1
