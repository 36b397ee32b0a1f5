"""Reads the number that a worked solution arrives at."""

import re

from cutscore.metrics.numbers import last_number, leading_number, number_in
from cutscore.metrics.parsers import boxed, final_text

_MARKUP = re.compile(r"\*\*|__|`|\\?\$|\\[()\[\]]")
_STATEMENT = re.compile(
    r"""(?imx) (?P<box>\\boxed) | (?P<sentence> \banswer\ is | \bfinal\ answer ) :?
    | \banswer: | <answer> | ^\#{4} | ^(?-i:A): """
)
_BEFORE_ITS_NUMBER = re.compile(r"""(?i)\A(?:(?:about|approximately|around|roughly|exactly) )?["“*]?""")
_HEDGE = re.compile(r"(?i)(?:either|between) -?\d")
_ALTERNATIVE = re.compile(r"(?i)(?: [a-z]+)?,? (?:or|to) (?:maybe |possibly )?-?\d")
_MORE_WORKING = re.compile(r"\s?[-+*/x=] ?[\d(]|[^.,;:()]*=")
# A label such as `Answer:` or `####` may also open the working, so no more than a unit may follow its number.
_ONLY_A_UNIT = re.compile(r"%?(?: [^\W\d]+){0,3}[.!]? *(?:</answer>.*)?")
_LONGEST_STATEMENT = 200
_STATEMENTS_TRIED = 20


def final_number(response: str, *, is_whole: bool) -> str | None:
    """The number in the last statement of an answer, or else the last number. None if there is no one number.

    A response that is not whole has broken off: its last number is only a step, and `12` may be the start of `125`.
    """
    text = _MARKUP.sub("", final_text(response) or "")
    for statement in reversed(list(_STATEMENT.finditer(text))[-_STATEMENTS_TRIED:]):
        if statement["box"]:
            if box := boxed(text[statement.start() :]):
                return _number_in_box(box)
            continue
        following = text[statement.end() : statement.end() + _LONGEST_STATEMENT].lstrip()
        line, line_end, _ = following.partition("\n")
        if _HEDGE.match(line):
            return None
        if not (found := leading_number(_BEFORE_ITS_NUMBER.sub("", line))):
            continue
        number, rest = found
        if _ALTERNATIVE.match(rest) or not (is_whole or line_end or rest.strip(" .,")):
            return None
        if not _MORE_WORKING.match(rest) if statement["sentence"] else _ONLY_A_UNIT.fullmatch(rest):
            return number if number_in(number) is not None else None
    last = last_number(text) if is_whole else None
    return last if last and number_in(last) is not None else None


def _number_in_box(box: str) -> str | None:
    result = box.rpartition("=")[2]
    return last_number(result) if number_in(result, boxed=True) is not None else None
