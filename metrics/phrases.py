"""Finds a phrase in a text, as whole words and numbers."""

import regex

# Korean has spaces, but joins its particles to the word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_WITHIN_A_WORD = regex.compile(
    rf"""(?V1x)
      (?<={_LETTER}) (?: -?{_LETTER} | _{_LETTER} | ['’]t\b )  # unsafe, sugar-free, not_safe, can't
    | (?<={_LETTER}[-_]) {_LETTER}                             # non-toxic
    | (?<=\d) [.,/:]\d | (?<=\d[.,/:]) \d                      # 4.5, 1/4, 4:30
    | (?<=[-−] | (?<![\w.])\.) \d                              # -4, .4
    """
)


def holds_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase is in the text, and neither starts nor ends inside a word or a number."""
    start = text.find(phrase)
    while start >= 0:
        if not (_WITHIN_A_WORD.match(text, start) or _WITHIN_A_WORD.match(text, start + len(phrase))):
            return True
        start = text.find(phrase, start + 1)
    return False
