"""Finds a phrase in a text, as whole words and numbers."""

import regex

# Korean has spaces, but joins its particles to the word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_JOINT = r"(?:[.,/:^–]|\{,\})"
_THOUSANDS = r"\d{3}(?!\d)"
_WITHIN_A_WORD = regex.compile(
    rf"""(?V1x)
    (?! (?<=\d) -\p{{Ll}} )                                    # but the 4 of 4-day is whole
      (?<={_LETTER}) (?: -?{_LETTER} | _{_LETTER} | 't\b )     # unsafe, sugar-free, not_safe, can't
    | (?<={_LETTER}[-_]) {_LETTER}                             # non-toxic
    | (?<={_LETTER}) (?: \+\+ | \#(?!\w) )                     # C++, C#
    | (?<=\d) {_JOINT}\d | (?<=\d{_JOINT}) \d                  # 4.5, 1/4, 4:30
    | (?<=\b\d{{1,3}}) \ {_THOUSANDS} | (?<=\b\d{{1,3}}\ ) {_THOUSANDS}  # 4 000
    | (?<=[-−–] | (?<![\w.])\.) \d                             # -4, .4
    """
)


def holds_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase is in the text, and neither starts nor ends inside a word or a number."""
    text, phrase = text.replace("’", "'"), phrase.replace("’", "'")
    start = text.find(phrase)
    while start >= 0:
        if not (_WITHIN_A_WORD.match(text, start) or _WITHIN_A_WORD.match(text, start + len(phrase))):
            return True
        start = text.find(phrase, start + 1)
    return False
