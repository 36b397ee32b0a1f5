"""Markdown in which text from users and models has no effect.

A backslash is not enough: GitHub finds mentions, issue numbers and addresses after it has parsed the Markdown. It
leaves only code alone, so whatever is not a plain word or number becomes code.
"""

import re
from collections.abc import Iterable

from cutscore.core.escaping import one_line, printable
from cutscore.reports.wording import NAME_LIMIT, SENTENCE_LIMIT

_WORD = re.compile(r"(\(?)(.+?)(\)?[.,:;?!]?)")
_PLAIN = re.compile(r"[-+]?\d[\d.,/]*%?|\d\d:\d\d|=|(?!GH-)[^\W_]+(?:['-][^\W_]+)*", re.IGNORECASE)


def code(text: str, limit: int = NAME_LIMIT) -> str:
    return _span(one_line(text, limit) or " ")


def prose(text: str) -> str:
    return " ".join(map(_word, one_line(text, SENTENCE_LIMIT).split()))


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table_row(cells: Iterable[str]) -> str:
    """A row of a table. A bar is escaped, since it ends a cell even inside code."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _word(word: str) -> str:
    match = _WORD.fullmatch(word)
    assert match
    opening, core, closing = match.groups()
    if _PLAIN.fullmatch(core):
        return word
    return _span(word) if "(" in core or ")" in core else opening + _span(core) + closing


def _span(text: str) -> str:
    ticks = "`" * (_longest_backticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
