"""BLEU and set overlap on tokens."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

_MOST_TOKENS_FOR_NLTK = 20_000


@dataclass(frozen=True, kw_only=True, slots=True)
class SetOverlap:
    precision: float
    recall: float
    f1: float


def set_overlap(response: Sequence[str], target: Sequence[str]) -> SetOverlap:
    given, wanted = set(response), set(target)
    common = len(given & wanted)
    if not common:
        return SetOverlap(precision=0.0, recall=0.0, f1=0.0)
    return SetOverlap(
        precision=common / len(given), recall=common / len(wanted), f1=2 * common / (len(given) + len(wanted))
    )


def bleu_of_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    if len(response) + len(target) > _MOST_TOKENS_FOR_NLTK:
        return bleu_of_many_tokens(response, target)

    from nltk.translate.bleu_score import sentence_bleu

    return float(sentence_bleu([target], response, smoothing_function=_unsmoothed))


def bleu_of_many_tokens(response: Sequence[str], target: Sequence[str]) -> float:
    """nltk's value, several times faster: of the longer text, only n-grams that the shorter one has are counted."""
    shorter, longer = sorted([response, target], key=len)
    logs = []
    for size in (1, 2, 3, 4):
        in_shorter = Counter(_ngrams(shorter, size))
        matches = (in_shorter & Counter(filter(in_shorter.__contains__, _ngrams(longer, size)))).total()
        if size == 1 and not matches:
            return 0.0
        logs.append(math.log(matches / (len(response) - size + 1) if matches else sys.float_info.min))
    return math.exp(min(1 - len(target) / len(response), 0)) * math.exp(math.fsum(logs) / 4)


def _ngrams(tokens: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(islice(tokens, skipped, None) for skipped in range(size)), strict=False)


def _unsmoothed(precisions: Sequence[Fraction], **_: object) -> list[Fraction | float]:
    """nltk's default, without its warning about each n-gram length that has no match."""
    return [precision if precision.numerator else sys.float_info.min for precision in precisions]
