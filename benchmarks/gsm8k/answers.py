"""Reads the number that a worked solution arrives at."""

import re

from cutscore.metrics.numbers import last_number, leading_number, number_in
from cutscore.metrics.parsers import before_next_question, boxed, final_text

_MARKUP = re.compile(r"\*\*|__|`|</?b>|\\?\$|\\[()\[\]]|\\bf |\\(?:text|math|bold)[a-z]{0,6}\{(?P<inside>[^{}]*+)\}")
_BOLD = re.compile(r"(?<=\s)(?:\*\*|__)(?=\S)([^*_:\n]++)(?:\*\*|__)(?!:)|\\(?:text|math)bf\{([^{}]++)\}")
_STATEMENT = re.compile(
    r"""(?imx) (?P<box>\\boxed) | (?P<sentence> \banswer[*_]*\ is | \bfinal\ answer (?:[*_]*\ is)? ) [*_]*:?
    | \banswer[*_]*(?::|$) | <answer> | ^\#{4} | ^(?-i:A):\ (?=.*\s*\Z) """
)
_BEFORE_ITS_NUMBER = re.compile(r"""(?i)\A(?:(?:about|approximately|around|roughly|exactly) )?["“*]?""")
_HEDGE = re.compile(r"(?i)(?:either|between) -?\d")
_ALTERNATIVE = re.compile(r"(?i)(?: [a-z]+)?,? (?:or|to) (?:maybe |possibly )?-?\d")
_MORE_WORKING = re.compile(r"\s?[-+*/x=] ?[\d(]|[^.,;:()]*=")
# A label such as `Answer:` or `####` may also open the working, so no more than a unit may follow its number.
_ONLY_A_UNIT = re.compile(r"%?(?: +[^\W\d]+){0,3}(?: \(.*\))?[.!]? *(?:</answer>.*)?")
_SENTENCE = re.compile(r"[\s*_]*+(?:\\\[\s*+)?.*?(?:[.!?][*_]*(?=\s)|$)", re.MULTILINE)
_DIGIT = re.compile(r"\d")
_WORD_PROBLEM = re.compile(r"\d[^\n\d]{0,200}?[.,] (?i:how|what)\b[^.?\n]{0,200}+\?")
_LONGEST_STATEMENT = 200
_STATEMENTS_TRIED = 20


def final_number(response: str, *, is_whole: bool) -> str | None:
    """The number in the last statement of an answer, or else the last number. None if there is no one number.

    A response that is not whole has broken off: its last number is only a step, and `12` may be the start of `125`.
    """
    written = final_text(response) or ""
    text = before_next_question(written, lambda part: _stated(part, is_whole=True) is not None)
    number = _stated(text, is_whole=is_whole or text != written)
    if number is None and is_whole:
        number = _in_bold(text.strip().rpartition("\n")[2]) or last_number(_plain(text))
    if not number or (value := number_in(number)) is None:
        return None
    # Without a heading, nothing tells a question that the model invents from a change of mind.
    earlier = (_stated(part, is_whole=True) for part in _WORD_PROBLEM.split(text)[:-1])
    return number if all(number_in(each) == value for each in earlier if each) else None


def _stated(text: str, *, is_whole: bool) -> str | None:
    """The number in the last statement of an answer: "" if that gives no one number, and None if there is none."""
    for statement in reversed(list(_STATEMENT.finditer(text))[-_STATEMENTS_TRIED:]):
        if statement["box"]:
            number = _in_box(text)
        else:
            following = text[statement.end() :]
            number = _opening(following, is_sentence=bool(statement["sentence"]), is_whole=is_whole)
            if number is None and is_whole:
                number = _in_sentence(following)
        if number is not None:
            return number
    return None


def _in_box(text: str) -> str | None:
    if not (box := boxed(text)):
        return None
    result = _plain(box).rpartition("=")[2]
    return last_number(result) if number_in(result, boxed=True) is not None else ""


def _opening(following: str, *, is_sentence: bool, is_whole: bool) -> str | None:
    """The number straight after a statement, as in `The answer is 18 eggs`."""
    line, line_end, _ = _plain(following[:_LONGEST_STATEMENT]).lstrip().partition("\n")
    if _HEDGE.match(line):
        return ""
    if not (found := leading_number(_BEFORE_ITS_NUMBER.sub("", line))):
        return None
    number, rest = found
    if _ALTERNATIVE.match(rest) or not (is_whole or line_end or rest.strip(" .,")):
        return ""
    if is_sentence:
        return None if _MORE_WORKING.match(rest) else number
    return number if _ONLY_A_UNIT.fullmatch(rest) else None


def _in_sentence(following: str) -> str | None:
    """The number of the sentence after a statement, as in `Answer: She has 18.` None if the working goes on."""
    end = match.end() if (match := _SENTENCE.match(following)) else 0
    sentence, rest = following[:end], following[end:]
    bold = _in_bold(sentence)
    if bold and not _in_bold(rest):
        return bold
    if _DIGIT.search(rest) or not _DIGIT.search(sentence):
        return None
    return _only_number(sentence.rpartition("=")[2])


def _in_bold(text: str) -> str:
    """The one number that is in bold, after any calculation, or else ""."""
    numbers = {_only_number(match[1] or match[2]) for match in _BOLD.finditer(text.rpartition("=")[2])} - {""}
    return numbers.pop() if len(numbers) == 1 else ""


def _only_number(text: str) -> str:
    plain = _plain(text)
    return "" if number_in(plain) is None else last_number(plain) or ""


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\g<inside>", text)
