"""SQuAD's comparison of short answers."""

import re
import string
from collections import Counter
from collections.abc import Sequence

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:an?|the)\b")


def squad_words(text: str) -> list[str]:
    """In lower case, without ASCII punctuation or English articles."""
    return _ARTICLE.sub(" ", text.lower().translate(_WITHOUT_PUNCTUATION)).split()


def squad_f1(answer: Sequence[str], target: Sequence[str]) -> float:
    """F1 over the two bags of words. As in SQuAD 2.0, two empty ones agree."""
    if not (answer and target):
        return float(not answer and not target)
    return 2 * (Counter(answer) & Counter(target)).total() / (len(answer) + len(target))
