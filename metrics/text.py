"""Scores a text against a target, from 0 to 1.

For `token_f1`, `bleu` and `meteor`, tokens are jieba's words where either text has Chinese, and are otherwise split at
white space. For `rouge_l` and `token_f1`, a letter of any other script without spaces is a token. All but `similarity`
give 0 where a text has no token.
"""

import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from cutscore.metrics.meteor import meteor_of_tokens
from cutscore.metrics.rouge import rouge_l_of_tokens
from cutscore.metrics.tokens import rouge_tokens, split_unspaced, token_pair, word_pair


class SetOverlap(NamedTuple):
    precision: float
    recall: float
    f1: float


def similarity(a: str, b: str) -> float:
    """1 - edit distance / longer length, in characters. Two empty texts score 1."""
    return Levenshtein.normalized_similarity(a, b)


def rouge_l(response: str, target: str) -> float:
    """rouge-score's ROUGE-L F1, ignoring letter case and punctuation. Each Chinese character is a word."""
    return rouge_l_of_tokens(split_unspaced(rouge_tokens(response)), split_unspaced(rouge_tokens(target)))


def token_f1(response: str, target: str) -> float:
    """F1 over the two sets of tokens. Letter case and punctuation count."""
    return set_overlap(*word_pair(response, target)).f1


def bleu(response: str, target: str) -> float:
    """nltk's unsmoothed BLEU-4, which is about 0 unless four tokens in a row match."""
    return bleu_of_tokens(*token_pair(response, target))


def meteor(response: str, target: str) -> float:
    """nltk's METEOR with WordNet 3.0. A perfect copy of n tokens scores 1 - 0.5 / n**3."""
    return meteor_of_tokens(*token_pair(response, target))


def set_overlap(response: Sequence[str], target: Sequence[str]) -> SetOverlap:
    """Precision, recall and F1 over the two sets of tokens."""
    given, wanted = set(response), set(target)
    common = len(given & wanted)
    if not common:
        return SetOverlap(0.0, 0.0, 0.0)
    return SetOverlap(common / len(given), common / len(wanted), 2 * common / (len(given) + len(wanted)))


def bleu_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    from nltk.translate.bleu_score import sentence_bleu

    return float(sentence_bleu([target], response, smoothing_function=_unsmoothed))


def _unsmoothed(precisions: Sequence[Fraction], **_: object) -> list[Fraction | float]:
    """nltk's default, without its warning about each n-gram length that has no match."""
    return [precision if precision.numerator else sys.float_info.min for precision in precisions]
