"""BLEU and set overlap on tokens."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction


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
    from nltk.translate.bleu_score import sentence_bleu

    return float(sentence_bleu([target], response, smoothing_function=_unsmoothed))


def _unsmoothed(precisions: Sequence[Fraction], **_: object) -> list[Fraction | float]:
    """nltk's default, without its warning about each n-gram length that has no match."""
    return [precision if precision.numerator else sys.float_info.min for precision in precisions]
