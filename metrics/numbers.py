"""Reads numbers as people write them, exactly."""

import re
import unicodedata
from collections import deque
from fractions import Fraction
from typing import Literal

from cutscore.metrics.operators import changes_value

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
_NEGATIVE = re.compile(r"(?<![\w-])negative (?=[$€£¥₹]?\.?\d)", re.IGNORECASE)
_HYPHEN = re.compile("[\u2010\u2011\uff0d]")
_FRACTION_SIGN = re.compile("[¼-¾⅐-⅞]")
_CURRENCIES = frozenset("$€£¥₹")
_LATEX_SPACE = re.compile(r"\\[,;: ]|(\\[a-zA-Z]++)(?=\d)")  # a command needs none before a digit
# A single letter is more often a variable, as in 5x^2.
_POWER_OF_UNIT = re.compile(
    r"((?<![A-Za-z\\])(?:[kcdmn]?m|s|ft|in|yd|mi|k?g|hr?|[KL]|(?!sin|cos|tan|log)[a-z]{3,12})\s?\}{0,2})"
    r"\^(?:-?\d|\{-?\d\})(?!\d)"
)
# Groups of two are India's.
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>\d*|(?!0)\d{{1,3}}(?P<gap>[^\d{mark}])(?:\d\d(?P=gap))*\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{mark}](?P<part>\d+))?"
    )
    for mark in ".,"
}


def number_in(text: str, decimal_mark: DecimalMark = ".", *, boxed: bool = False) -> Fraction | None:
    """The one number in a text, or None if it holds none, several, or one that is part of another value.

    Units and a percent sign are ignored. `1,5` and `1.234,5` can be read in only one way; `decimal_mark` settles those
    like `1,234`, which can in two. `boxed` says that the text is the content of a box, and so is mathematics.
    """
    if _FRACTION_SIGN.search(text):
        return None
    matches = _NUMBER.finditer(_plain(text))
    match = next(matches, None)
    sign = None if match is None or next(matches, None) else _sign(match, boxed)
    if match is None or sign is None:
        return None
    size = _size(match["digits"], decimal_mark)
    if size is None:
        size = _size(match["digits"], "," if decimal_mark == "." else ".")
    exponent = int(match["exponent"] or 0)
    if size is None or abs(exponent) > 999:
        return None
    return sign * size * Fraction(10) ** exponent


def last_number(text: str) -> str | None:
    """The last number as it is spelt, or None if there is none or it is a fraction or part of another value."""
    for match in deque(_NUMBER.finditer(_plain(text)), maxlen=1):
        if not _FRACTION_SIGN.search(match.string, match.end()) and (sign := _sign(match, boxed=False)):
            return _spelling(match, sign)
    return None


def leading_number(text: str) -> tuple[str, str] | None:
    """The number that opens a text, as it is spelt, and what follows it. None if it is part of another value."""
    match = _NUMBER.match(_plain(text))
    if match and (sign := _sign(match, boxed=False)):
        return _spelling(match, sign), match.string[match.end() :]
    return None


def _spelling(match: re.Match[str], sign: int) -> str:
    digits = match.string[match.start("digits") : match.end()]
    return f"-{digits}" if sign < 0 else digits


def _plain(text: str) -> str:
    text = _HYPHEN.sub("-", text)
    text = _LATEX_SPACE.sub(r"\1 ", _NEGATIVE.sub("-", text).replace("{,}", ",").replace("\\!", ""))
    return _POWER_OF_UNIT.sub(r"\1", text) if "^" in text else text


def _sign(match: re.Match[str], boxed: bool) -> int | None:
    """1 or -1, or None where the number does not stand for itself."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if len(match[0]) > _LONGEST or after[:1].isnumeric() or (after[:2].isalnum() and after[1:2].isdecimal()):
        return None  # as in 10², 1½, 3万 or 1h30
    signs = match["sign"] + match["later_sign"]
    if before or after:
        _, box, inside = before.rpartition("\\boxed")
        boxed = boxed or bool(box and inside.count("{") > inside.count("}"))
        lead = before.rstrip(" ")
        # Outside mathematics, a dash and a space start an item of a list.
        if lead.endswith(("-", "−", "–")):
            opening = lead[:-1].rstrip(" ")
            if opening.endswith(("=", "{", "$", "\\(")) or (not opening and (boxed or lead == "−")):
                before, signs = opening, signs + "-"
        if not boxed:  # what stands on another line is no operator
            before, after = before.rpartition("\n")[2], after.partition("\n")[0]
        if changes_value(before, after, boxed=boxed, money=not _CURRENCIES.isdisjoint(match[0])):
            return None
    return -1 if signs.strip("+") else 1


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
