"""Tells a number that stands for itself from one that is part of another value, such as `\\sqrt{7}` or `3 million`."""

import re

_REACH = 60
_HARMLESS = re.compile(
    r"""
    \^ \s? \{? \s? (?:\\circ|°|o\b) \}?                                     # degrees
    | </?[a-zA-Z][\w:-]*> | [-=]+> | >>                                     # tags and arrows
    | \\ (?: (?:text|math|operatorname)[a-z]* | boxed | [fm]box | bf | rm | displaystyle | left | right | [bB]igg?[lr]?
           | q?quad | approx | sim | therefore | implies | to | (?:[lL]ong)?[rR]ightarrow | (?:begin|end)\{\w+\*?\}
           | degree | circ | celsius | percent | mu | Omega | ohm | AA | euro | pounds | yen | checkmark ) (?![a-zA-Z])
    """,
    re.VERBOSE,
)
_BEFORE = re.compile(
    r"""
    (?: \\[a-zA-Z]+ | [±∓√∛∜×÷^/<>≤≥≦≧⩽⩾≠≮≯＜＞⌊⌈π] | [<>!/]= | \+/?- | \}\{ | [-−][({] | \d:\Z
      | (?:\b[a-z]|[\d)}]) (?:\s?[-−–+·⋅]|\*) | \b[a-zA-Z]_ | \w\s\*\s          # after another operand
      | \b (?: sqrt | cbrt | exp | ln | log_? | (?:arc|a)?(?:sin|cos|tan)h? | abs | floor | ceil | factorial )
      | (?i: \b (?: minus | negative | root\sof | half\sof | at\s(?:least|most) | (?:more|less|greater|fewer)\sthan
                  | than\sor\sequal\sto ) )
    ) (?:[\s({\[$]|\\[(\[])* \Z
    """,
    re.VERBOSE,
)
_AFTER = re.compile(
    r"""
    (?: (?:k|K|M|B|MM|T)\b                                                  # with a space, these are units
      | \*[a-z(\\] | \s\*\s\w
      | [\s)}{$-]* (?: \\[a-zA-Z] | [±∓√∛×÷^<>≤≥≦≧⩽⩾≠⌋⌉π+万萬亿億千百兆만억천] | != | [²³]
                    | [-−/·⋅] \s? (?:[b-fi-knxyz]\b(?!-)|[\\√π]) | (?![ms])[a-z][²³]
                    | (?i: (?: hundred | thousand | (?:m|b|tr|quadr)illion | milliard | dozen | lakh | crore ) (?:th)?s?
                         | mill(?:ón|ones|ionen) | milliarden? | milh(?:ão|ões) | milion[ei] | tausend | mille | mil
                         | bn | mn | mln | bln | tn | mio | mrd | тыс\w* | млн | млрд | миллион\w* | миллиард\w*
                         | pi | squared | cubed | factorial | halves | thirds | fifths | tenths | and\sa\shalf
                         | or\s(?:more|less|fewer) ) \b )
    )
    """,
    re.VERBOSE,
)
_AFTER_IN_A_BOX = re.compile(r"[\s)}]*!|[abcinxyz]\b")
_AFTER_MONEY = re.compile(r"[mb]\b|\s[kKmMB]\b")


def changes_value(before: str, after: str, *, boxed: bool, money: bool) -> bool:
    """Whether an operator, a function, a relation or a scale stands on either side of a number."""
    before = " ".join(_HARMLESS.sub(" ", f"{before[-_REACH * 9 :]}.").split())[-_REACH:-1]
    after = " ".join(_HARMLESS.sub(" ", f".{after[: _REACH * 9]}").split())[1:_REACH]
    return bool(
        _BEFORE.search(before)
        or _AFTER.match(after)
        or (boxed and _AFTER_IN_A_BOX.match(after))
        or (money and _AFTER_MONEY.match(after))
        or (before.endswith("|") and after.startswith("|"))
    )
