"""Reads which option a response states as its answer, in time linear in its length. A mention is no choice."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from cutscore.metrics.parsers import last_boxes

_MARKUP = re.compile(r"\\(?:text|math)[a-z]{0,6}|[*_`$]|\\[()\[\]]")  # \textbf, **, \(
_LETTER_ALONE = re.compile(  # (b), or Output (b)
    r"(?:Output |Response )?[\s(\[{（「\"'“]*+([A-Za-z])[\s)\]}）」\"'”.:。!]*+"
)
_QUESTION = re.compile(
    r"""(?mx) ^\#*\ ? (?:Q|Question|Problem) \ ?\d* (?::|\.\s|$)               # Question 2:
    | (?<=[\n.?]) [^\n.?]*+ \? \s++ (?:Options:\s++)? \(?A[.)]\s               # And the sky? A. blue
    """
)

# What comes before an option.
_STATEMENT = re.compile(
    r"""(?ix) \\boxed | 答案[是为]? | \bI(?:\ would|\ will|['’]d|['’]ll)?\ (?:choose|pick|select|go\ with)\b
    | \b (?: (?:final)?answer (?:\ here|\ to\ (?:this|the|your)\ question)? | closest(?=\ is)
           | (?:correct|right|best|closest|final|my|most\ (?:likely|appropriate|accurate|plausible|suitable))
             \ (?:option|choice) )
      (?: \ (?:is|(?:would|must|should)\ be) (?:\ (?:therefore|thus|then|clearly|indeed|most\ likely))? \b  # is thus B
        | "?(?=\ ?[:：=>→\n–-]|\ \w\W*$) )                                                 # Answer: B, Answer B
    """
)
# Only these words may open a statement's clause, so `I don't think the answer is` and `wrong answer:` state nothing.
_PLAIN_OPENING = re.compile(
    r"""(?ix) (?: [\n.,;:!?。，；→⇒—] | \b(?:so|thus|hence|therefore|but|and|means) | \b(?=(?-i:The)\s) ) [^\w❌]*+
    (?: (?:based\ on|given|from|among|considering) \ (?:the|this|these|our|my)      # Based on the above analysis
        (?:\ above)? (?:\ \w+)? (?:\ (?:above|given|provided))? \ (?=the\ ) )?
    (?: (?: the|my|our|I|we|think|believe|conclude|that|then|final|correct|right|best|closest|most|likely|appropriate
          | accurate|plausible|suitable|only|can|see | am\ (?:confident|sure) | here\ is | in\ (?:conclusion|summary)
          | it\ follows | this\ (?:suggests|shows|implies) ) \s | 所以|因此|故|正确|最终|的 )* \Z"""
)
# An `if` earlier in the sentence, with no `so` after it.
_SUPPOSED = re.compile(r"(?i)\bif\b(?:(?!\b(?:so|thus|hence|therefore)\b)[^.\n])*+\Z")
_DISMISSED = re.compile(r"(?i)\b(?:wrong|incorrect) \Z")
_LEAD_IN = re.compile(r"(?i)(?:it is|it['’]s|I think|I say) ")
_CONCLUSION = re.compile(r"\b(?:So|Thus|Hence|Therefore),? (?=(?:option )?\(?[A-Z]\)? is )")  # So B is correct
_BEFORE_AN_OPTION = re.compile(r"(?i)(?:[\s:：={\"'“「>→]|[-–] |(?:option|choice|letter)\b){0,12}+")

# The option itself.
_LETTER = re.compile(
    r"""(?mx) [(\[（]\{?([A-Za-z])\}?[)\]）] | ([A-Z])\)    # (b), B)
    | ( [A-Z](?![A-Za-z\d]) | [a-z](?=[.)}]|$) )           # B, b.
    """
)
_LABELLED_LINE = re.compile(r"(?m)^(?:- )?(?:Option )?\(?([A-Z])(?:[.):](?!\w)|$)")  # B. green
_NUMBERED_STEP = re.compile(r"\d[.)] \w")  # 1. Add them up
_WORD_START = re.compile(r"(?<!\w)(?![a-zI]\b)\w")  # but not `a` or `I`, which would pass for letters

# What comes after it.
_BEFORE_ITS_TEXT = re.compile(r"[.:)]? ?(?:[-–] |\()?")  # between B and green, in `B) green` or `B (green)`
_GOES_ON = re.compile(r"\w|[.,:]\d")  # after the 5 of 50 or 5.5
_CLAUSE_ENDS = re.compile(
    r"(?im)$|[.,](?!\w)|[;:!)}\"”」。，]|</|'(?!\w)| [(–—✅]| - (?!\d)| (?:because|since|as|which)\b"
)
_OR = re.compile(r"(?i)[ ,()]*+(?:or|and/or|and|[/&])(?: maybe| possibly| perhaps)?|[,;\n]")  # A or B; A, B
_MORE_WORDS = re.compile(r"(?i)(?:['’]s|,)? (?!or\b|is (?:wrong|incorrect|not (?:correct|right|the answer)))[^\W\d]")
_DOUBT = re.compile(r"(?i)\)? ?(?:\?|(?:or|if|unless|is|isn['’]t|was|can|cannot|could|would|does|seems)\b)")
_IS_WRONG = re.compile(r"(?im)[.:)]? (?:[-–—] |\()?(?:wrong|incorrect)(?:[.,:)]|$)")  # A. red - wrong
_IS_RIGHT = re.compile(  # B is correct, B is the best answer because
    r"(?im) is (?:correct|right|the (?:correct |right |best )?(?:answer|option|choice))(?=[.,!]|$| b)"
)
_SECOND_THOUGHT = re.compile(r"(?i)[\n.!?] ?(?:but |no,? )?(?:wait|actually|hmm|oops|correction|on second thought)\b")
_EXPLANATION = re.compile(r"(?im)^#* ?(?:explanation|reasoning|rationale)(?::|$)")
_LONGEST_OPENING = 80


def chosen(answer: str, options: Sequence[str]) -> str | None:
    """The letter of the option that an answer states, by letter or by text, or None. An unknown text is "".

    The option is the whole answer; or follows the last statement such as `The answer is`; or labels the last
    line; or is called correct in the last sentence; or opens the answer. One that later words contradict is no choice.
    """
    letters, text = ascii_uppercase[: len(options)], _plain(answer)
    alone = _LETTER_ALONE.fullmatch(text)
    if alone and alone[1] in letters:
        return alone[1]
    bare, bare_options = _unquoted(text), [_unquoted(_plain(option)) for option in options]
    for given, spellings in (
        (answer.strip(), [option.strip() for option in options]),
        (bare, bare_options),
        (bare.casefold(), [option.casefold() for option in bare_options]),
    ):
        if given and given in spellings:
            fitting = [place for place, spelling in enumerate(spellings) if spelling == given]
            return letters[fitting[0]] if len({options[place] for place in fitting}) == 1 else None
    if alone:
        return alone[1].upper() if alone[1].upper() in letters else None

    if len(last_boxes(answer)) > 1:
        return None
    # A model may go on to invent a question and answer that. Nothing tells this from a change of mind.
    letter = _stated(text, bare_options)
    earlier = (_stated(part.strip(), bare_options) for part in _QUESTION.split(text)[:-1])
    return letter if letter and set(earlier) <= {letter, None} else None


def _stated(text: str, options: Sequence[str]) -> str | None:
    reader, letters = _OptionReader(text, options), ascii_uppercase[: len(options)]
    named_later: set[str] = set()
    for statement in reversed(list(_STATEMENT.finditer(text))):
        if not (named := reader.option_at(statement.end())):
            continue
        start = statement.start()
        before = text[start - _LONGEST_OPENING : start] if start > _LONGEST_OPENING else f"\n{text[:start]}"
        if statement[0] == "\\boxed" or (_PLAIN_OPENING.search(before) and not _SUPPOSED.search(before)):
            return reader.choice_at(statement.end(), is_announced=True) if named_later <= {named[0]} else None
        if not _DISMISSED.search(before):  # `Updated answer: C` may replace an earlier statement
            named_later.add(named[0])
    if len(set(_LABELLED_LINE.findall(text)) & set(letters)) > 1:  # it goes through the options
        opening, *explanations = _EXPLANATION.split(text)
        if len(explanations) != 1 or "\n" in opening.strip():
            return None
        letter = reader.choice_at(0, is_announced=False)
        return letter if named_later <= {letter} else None
    earlier, _, last_line = text.rpartition("\n")
    starts = [] if _NUMBERED_STEP.match(text) else [_past(_LEAD_IN, text, 0)]
    if (conclusion := _CONCLUSION.search(text)) and conclusion.end() > max(text.rfind(". "), len(earlier)):
        starts.append(conclusion.end())
    if _LABELLED_LINE.match(last_line) and not earlier.rstrip().endswith(":"):
        starts.append(len(text) - len(last_line))
    stated = {letter for start in starts if (letter := reader.choice_at(start, is_announced=False))}
    return stated.pop() if len(stated) == 1 and named_later <= stated else None


class _OptionReader:
    """Reads an option at a given place of one text."""

    def __init__(self, text: str, options: Sequence[str]) -> None:
        self._text, self._letters = text, ascii_uppercase[: len(options)]
        lettered = zip(self._letters, options, strict=True)
        # An option that is one letter, such as a blood group, cannot be told from a label.
        self._texts = {
            letter: option for letter, option in lettered if len(option) > 1 or (option and not option.isalpha())
        }

    def option_at(self, at: int) -> tuple[str, int] | None:
        """The letter of the option that is named here, and where its name ends."""
        at = _past(_BEFORE_AN_OPTION, self._text, at)
        if found := self._text_at(at):
            return found
        match = _LETTER.match(self._text, at)
        if match and (letter := match[match.lastindex or 0].upper()) in self._letters:
            return letter, match.end()
        return None

    def choice_at(self, at: int, *, is_announced: bool) -> str | None:
        """The option that is named here, unless it is doubted, offered with another, or only the start of a phrase."""
        if not (found := self.option_at(at)):
            return None
        text, (letter, end) = self._text, found
        if is_announced and self._ends_sentence(letter, end):
            return None if self._is_taken_back(letter, end) else letter
        # Other words may follow a bracketed letter: after `The answer is`, or where they may be the option's own.
        may_go_on = text[end - 1] in ")]）" and (is_announced or letter not in self._texts)
        if (own_end := self._past_own_text(letter, end)) > end:
            end = own_end
        elif (other := self._text_at(_past(_BEFORE_ITS_TEXT, text, end))) and _CLAUSE_ENDS.match(text, other[1]):
            return None
        if self._is_taken_back(letter, end):
            return None
        if _IS_RIGHT.match(text, end):
            return letter
        # Where the option's text is unknown, `Wrong` may be that text.
        is_dismissed = letter in self._texts and _IS_WRONG.match(text, end)
        if is_dismissed or _DOUBT.match(text, end) or not (may_go_on or _CLAUSE_ENDS.match(text, end)):
            return None
        return None if self._has_rival(letter, end) else letter

    def _ends_sentence(self, letter: str, end: int) -> bool:
        """Whether a full stop follows, and an option's text after it only opens the next sentence."""
        opening = self._text_at(end + 2) if self._text.startswith(". ", end) else None
        return bool(opening and _MORE_WORDS.match(self._text, opening[1]) and not self._has_rival(letter, opening[1]))

    def _has_rival(self, letter: str, end: int) -> bool:
        """Whether another option is listed straight after this one, which ends here."""
        text = self._text
        joint = _OR.match(text, end)
        rival = self.option_at(joint.end() if joint else end) if joint or text[end - 1] == ")" else None
        if not rival or rival[0] == letter:
            return False
        rival_end = self._past_own_text(*rival)
        return bool(_CLAUSE_ENDS.match(text, rival_end) or _OR.match(text, rival_end) or text[rival_end] == "(")

    def _is_taken_back(self, letter: str, end: int) -> bool:
        """Whether a second thought such as `Wait` follows, and then names another option."""
        if not (turn := _SECOND_THOUGHT.search(self._text, end)):
            return False
        words = _WORD_START.finditer(self._text, turn.end())
        return any((named := self.option_at(word.start())) and named[0] != letter for word in words)

    def _past_own_text(self, letter: str, end: int) -> int:
        after_label = _past(_BEFORE_ITS_TEXT, self._text, end)
        return (letter in self._texts and self._end_of(self._texts[letter], after_label)) or end

    def _text_at(self, at: int) -> tuple[str, int] | None:
        """The longest option whose text stands here. Of several, such as `CO` and `Co`, only the one spelt just so."""
        ends = {letter: end for letter, option in self._texts.items() if (end := self._end_of(option, at))}
        end = max(ends.values(), default=at)
        fitting = [letter for letter in ends if ends[letter] == end]
        if len(fitting) > 1:
            fitting = [letter for letter in fitting if self._texts[letter] == self._text[at:end]]
        return (fitting[0], end) if len(fitting) == 1 else None

    def _end_of(self, option: str, at: int) -> int | None:
        """Where the option's text ends, if it stands here. Compiling a pattern for each would cost most of a case."""
        end = at + len(option)
        stands_here = self._text[at:end].casefold() == option.casefold() and not _GOES_ON.match(self._text, end)
        return end if stands_here else None


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := pattern.match(text, at)) else at


def _plain(text: str) -> str:
    lines = _MARKUP.sub("", text.replace("−", "-")).split("\n")
    return "\n".join([" ".join(line.split()) for line in lines]).strip()


def _unquoted(text: str) -> str:
    return text.lstrip("\"'“ ").rstrip("\"'”.。! ")
