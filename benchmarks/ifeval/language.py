"""Tells a text's language, and counts its sentences. Nothing here is downloaded or random.

nltk's splitter is not used: its model is a download, and it gives up on a long run of punctuation, which is just what
a broken server writes.
"""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

_CLOSERS = "\"'”’»)]}*"
_ABBREVIATION = re.compile(
    r"(?i)\W*+(?:mrs?|ms|dr|prof|st|jr|sr|vs|inc|ltd|co|corp|mt|gen|col|lt|ph\.d|[a-z](?:\.[a-z]){0,3})\."
)
# After an abbreviation or an initial, only a word that is never a name shows that a new sentence has begun.
_OPENING_WORD = re.compile(
    r"""(?x) (?: The|This|That|These|Those|There|Here|It|He|She|We|They|You|His|Her|Its|Our|Their|My|Your|Let|Please|So
    |In|On|At|As|If|For|With|From|By|But|And|Or|However|Then|Also|When|While|What|Why|How|After|Before|Each|Some ) \b"""
)


def is_written_in(text: str, language: str) -> bool:
    """Whether langdetect gives this ISO 639-1 code. A text in which it finds no letters is in no language."""
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(text)
    try:
        return bool(detector.detect() == language)
    except LangDetectException:
        return False


@cache
def _detectors() -> Any:
    """A seeded factory of our own, so that the library's global one stays as the user's code has it."""
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile([file.read_text("utf-8") for file in sorted(Path(PROFILES_DIRECTORY).iterdir())])
    factory.set_seed(0)
    return factory


def count_sentences(text: str) -> int:
    """Count the sentences. One ends at a full stop, a question mark or an exclamation mark, not at a line break."""
    words = text.split()
    return bool(words) + sum(_ends_sentence(word.rstrip(_CLOSERS), following) for word, following in pairwise(words))


def _ends_sentence(word: str, following: str) -> bool:
    if word.endswith("..") or _ABBREVIATION.fullmatch(word):
        return bool(_OPENING_WORD.match(following))
    if word.endswith(".") and word[:-1].isdecimal():  # as in a numbered list
        return not following[0].islower()
    return word.endswith((".", "?", "!"))
