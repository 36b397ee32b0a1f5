"""Reads numbers as people write them, exactly."""

import re
import unicodedata
from fractions import Fraction
from typing import Literal

DecimalMark = Literal[".", ","]

_LONGEST = 100
_NUMBER = re.compile(
    r"""
    (?<![A-Za-z\d.])  # the 2 of CO2 is no number
    (?P<sign>[-−–+]?+) (?:\\?[$€£¥₹]\s?)?+ (?P<later_sign>[-−–+]?+)
    (?P<digits>(?:\d++|(?=\.\d)) (?:[.,'’]\d++ | [ \u00a0\u2009\u202f]\d{3}(?!\d))*+)
    (?:[eE](?P<exponent>[-+]?\d++))?
    """,
    re.VERBOSE,
)
# Groups of two are India's.
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>\d*|(?!0)\d{{1,3}}(?P<gap>[^\d{mark}])(?:\d\d(?P=gap))*\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{mark}](?P<part>\d+))?"
    )
    for mark in ".,"
}


def number_in(text: str, decimal_mark: DecimalMark = ".") -> Fraction | None:
    """The one number in a text, or None if it holds none or several. Units and a percent sign are ignored.

    `1,5` and `1.234,5` can be read in only one way. `decimal_mark` settles those like `1,234`, which can in two.
    """
    text = text.replace("{,}", ",").replace("\\,", " ")
    matches = _NUMBER.finditer(text)
    match = next(matches, None)
    if match is None or next(matches, None) or len(match[0]) > _LONGEST:
        return None
    after = text[match.end() : match.end() + 2]
    if after[:1].isnumeric() or (after.isalnum() and after[1:].isdecimal()):  # as in 10², 1½, 3万 or 1h30
        return None
    size = _size(match["digits"], decimal_mark)
    if size is None:
        size = _size(match["digits"], "," if decimal_mark == "." else ".")
    exponent = int(match["exponent"] or 0)
    if size is None or abs(exponent) > 999:
        return None
    sign = -1 if (match["sign"] + match["later_sign"]).strip("+") else 1
    return sign * size * Fraction(10) ** exponent


def is_bare_number(text: str) -> bool:
    """Whether a text holds a number and nothing else but a currency or percent sign."""
    rest = _NUMBER.sub("", text)
    return number_in(text) is not None and all(c.isspace() or c == "%" or unicodedata.category(c) == "Sc" for c in rest)


def _size(digits: str, mark: str) -> Fraction | None:
    match = _SPELLINGS[mark].fullmatch(digits)
    if match is None:
        return None
    part = match["part"] or ""
    return Fraction(int(re.sub(r"\D", "", match["whole"]) + part), 10 ** len(part))
