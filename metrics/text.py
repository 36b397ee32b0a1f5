"""Scores a text against a target, from 0 to 1."""

from rapidfuzz.distance import LCSseq, Levenshtein

from cutscore.metrics.tokens import rouge_tokens, token_pair


def similarity(a: str, b: str) -> float:
    """1 - edit distance / longer length, in characters. Two empty texts score 1."""
    return Levenshtein.normalized_similarity(a, b)


def rouge_l(response: str, target: str) -> float:
    """ROUGE-L F1 on lower-case words, with each Chinese character as a word."""
    ours, theirs = rouge_tokens(response), rouge_tokens(target)
    common = LCSseq.similarity(ours, theirs)
    return 2 * common / (len(ours) + len(theirs)) if common else 0.0


def token_f1(response: str, target: str) -> float:
    """F1 over the two sets of tokens."""
    ours, theirs = map(set, token_pair(response, target))
    common = len(ours & theirs)
    return 2 * common / (len(ours) + len(theirs)) if common else 0.0
