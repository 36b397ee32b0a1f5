"""Reads which option a response chooses, in time linear in its length."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

_MARKUP = re.compile(r"\\(?:text|math)[a-z]{0,6}|[*_`$]|\\[()\[\]]")
_ALONE = re.compile(r"[\s(\[{（「\"'“]*+([A-Za-z])[\s)\]}）」\"'”.:。!]*+")
_LETTER = re.compile(
    r"""
    (?<![A-Za-zÀ-ž\d'’°]) (?<![A-Za-z][-.]) (?:
        (?!A\ (?!(?:or|and|is|was|because|since|as|but|seems|looks|would|fits)\b)[a-z])   # the article
        (?!I(?:\ (?!(?:or|and|is)\b)[a-z]|['’]))                                          # the pronoun
        [A-Z] (?![A-Za-zÀ-ž\d+\#]|[-.][A-Za-z])
      | (?<=\()[a-z](?=\)) | (?:(?<=:\ )|(?<=\ is\ ))[a-z](?=\.?$) | \A[a-z](?=[.)]\ )
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
_OPENING = r"[\s:：=(\[{（「\"'“>-]*+"
_CUE = re.compile(
    r"(?:\b(?:answer|(?:correct|right|best|final|my)\ (?:option|choice))(?:\ (?:is|would\ be|must\ be|should\ be))?"
    rf"|\bI\ (?:choose|pick|select)|\\boxed|答案[是为]?){_OPENING}(?:(?:option|choice|letter)\b{_OPENING})?\Z",
    re.IGNORECASE,
)
_DENIAL = re.compile(rf"(?:\b(?:not|never|neither|nor|except)|n['’]t)(?: be)?(?: option)?{_OPENING}\Z", re.IGNORECASE)
_DENIED = re.compile(r"[)\]]? (?:is|was)(?: not|n['’]t| wrong| incorrect| false)\b", re.IGNORECASE)
_JOINED = re.compile(r"[\s,()\[\]]*+(?:or|and|and/or|[/&])(?: maybe| possibly| option)?[\s(\[]*+", re.IGNORECASE)
_LISTED = re.compile(r"[)\]]?, ?[(\[]?")
_LABELLING = re.compile(r"[)\].:]{0,2} ?[-–(]? ?")
_REACH = 60


@dataclass(frozen=True, slots=True)
class _Mention:
    start: int
    end: int
    letter: str
    by_text: bool


def chosen(answer: str, options: Sequence[str]) -> str | None:
    """The letter of the one option that an answer gives, by letter or by text. An option's text may be unknown: ""."""
    letters = ascii_uppercase[: len(options)]
    text = _plain(answer)
    alone = _ALONE.fullmatch(text)
    if alone and alone[1] in letters:
        return alone[1]
    for spell in (str.strip, _bare, lambda each: _bare(each).casefold()):
        given = spell(answer)
        if same := [
            letter for letter, option in zip(letters, options, strict=True) if given and spell(option) == given
        ]:
            return same[0]
    if alone:
        return alone[1].upper() if alone[1].upper() in letters else None

    mentions = _mentions(text, options)
    standing = [at for at, mention in enumerate(mentions) if not _is_denied(text, mention)]
    for at in reversed(standing):
        start = mentions[at].start
        if _CUE.search(text[max(start - _REACH, 0) : start]):
            return _unrivalled(text, mentions[at : at + 2])
    labels = [mention for mention in mentions if _labels_a_line(text, mention)]
    if len(labels) == 1 and labels[0].start <= 1 and standing[:1] == [0]:
        return _unrivalled(text, mentions[:2])
    named = {mentions[at].letter for at in standing}
    return named.pop() if len(named) == 1 else None


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text)).strip()


def _bare(text: str) -> str:
    return _plain(text).strip("\"'“”.。! ")


def _mentions(text: str, options: Sequence[str]) -> list[_Mention]:
    """In order. A letter within an option's text, as in `vitamin C`, is not one."""
    letters = ascii_uppercase[: len(options)]
    texts = {letter: bare for letter, option in zip(letters, options, strict=True) if (bare := _bare(option))}
    longest_first = sorted(texts, key=lambda letter: -len(texts[letter]))
    patterns = [
        rf"(?<![\w.-])(?P<{letter}>(?i:{re.escape(texts[letter])}))(?!\w|[.,]\d)"
        for letter in longest_first
        if len(texts[letter]) > 1 or not texts[letter].isalpha()
    ]
    found = re.finditer("|".join([*(f"(?-x:{each})" for each in patterns), _LETTER.pattern]), text, _LETTER.flags)
    mentions = (_Mention(*match.span(), match.lastgroup or match[0].upper(), bool(match.lastgroup)) for match in found)
    return [mention for mention in mentions if mention.letter in letters]


def _is_denied(text: str, mention: _Mention) -> bool:
    before = text[max(mention.start - 24, 0) : mention.start]
    return bool(_DENIAL.search(before) or _DENIED.match(text, mention.end))


def _labels_a_line(text: str, mention: _Mention) -> bool:
    before = text[max(mention.start - 2, 0) : mention.start].removesuffix("(")
    return before[-1:] in ("", "\n") and text[mention.end : mention.end + 1] in (".", ")", ":", "\n")


def _unrivalled(text: str, mentions: Sequence[_Mention]) -> str | None:
    """The first mention, unless the next is offered with it, or is the text that it labels and another option's."""
    first, following = mentions[0], mentions[-1]
    if following.letter != first.letter:
        between = text[first.end : following.start]
        ends = not text[following.end : following.end + 2].strip(" ").isalpha()
        mislabelled = following.by_text and not first.by_text and _LABELLING.fullmatch(between)
        if _JOINED.fullmatch(between) or (ends and (mislabelled or _LISTED.fullmatch(between))):
            return None
    return first.letter
