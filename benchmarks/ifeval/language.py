"""Tells a text's language, and counts its sentences and words. Nothing here is downloaded or random.

nltk's splitter is not used: its model is a download, and it gives up on a long run of punctuation, which is just what
a broken server writes.
"""

import re
from itertools import pairwise

_CLOSERS = "\"'”’»)]}*"
_WORD = re.compile(r"\w+(?:[-./]\w+)*")
_ABBREVIATION = re.compile(
    r"(?i)\W*+(?:mrs?|ms|dr|prof|st|jr|sr|vs|inc|ltd|co|corp|mt|gen|col|lt|ph\.d|[a-z](?:\.[a-z]){0,3})\."
)
# After an abbreviation or an initial, only a word that is never a name shows that a new sentence has begun.
_OPENING_WORD = re.compile(
    r"""(?x) (?: The|This|That|These|Those|There|Here|It|He|She|We|They|You|His|Her|Its|Our|Their|My|Your|Let|Please|So
    |In|On|At|As|If|For|With|From|By|But|And|Or|However|Then|Also|When|While|What|Why|How|After|Before|Each|Some ) \b"""
)
# In the log of the odds. On a few words, such as `hello world`, many languages come this close to the likeliest.
_TOO_CLOSE_TO_TELL = 5
_LONGEST_SAMPLE = 10_000


def is_written_in(text: str, language: str) -> bool:
    """Whether no language is clearly likelier than the one with this ISO 639-1 code. Without letters it is in none.

    A text that may as well be English is in no other language, or `ok` would be in all of them.
    """
    import py3langid

    # The detector has learnt from ordinary text, and is misled by capitals.
    scores: dict[str, float] = dict(py3langid.rank(text[:_LONGEST_SAMPLE].lower()))
    best = max(scores.values())
    likely = {code for code, score in scores.items() if best - score < _TOO_CLOSE_TO_TELL}
    return language in ({"en"} if "en" in likely else likely) and any(map(str.isalpha, text))


def count_sentences(text: str) -> int:
    """A sentence ends at a full stop, a question mark or an exclamation mark. A line break alone does not end one."""
    words = text.split()
    return bool(words) + sum(_ends_sentence(word.rstrip(_CLOSERS), following) for word, following in pairwise(words))


def count_capital_words(text: str) -> int:
    return sum(word.isupper() for word in _WORD.findall(text))


def _ends_sentence(word: str, following: str) -> bool:
    if word.endswith("..") or _ABBREVIATION.fullmatch(word):
        return bool(_OPENING_WORD.match(following))
    if word.endswith(".") and word[:-1].isdecimal():  # as in a numbered list
        return not following[0].islower()
    return word.endswith((".", "?", "!"))
