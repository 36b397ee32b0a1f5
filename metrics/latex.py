"""Rewrites LaTeX as models write it into the plain form that math-verify reads rightly."""

import re
import unicodedata

_SYMBOLS = {"°": r"^\circ", "π": r"\pi", "∞": r"\infty", "θ": r"\theta", "∪": r"\cup", "±": r"\pm", "−": "-", "–": "-"}
_SYMBOLS |= {"×": r"\times", "·": r"\cdot", "⋅": r"\cdot", "÷": "/", "≤": r"\le", "≥": r"\ge", "≠": r"\ne"}
_SYMBOLS["º"] = _SYMBOLS["°"]
_COMMANDS = str.maketrans({symbol: f"{command} " for symbol, command in _SYMBOLS.items()})
_LAYOUT = re.compile(r"(?<!\\)\\(?:[,;: ()]|(?:q?quad|thinspace|[bB]igg?[lrm]?|left|right)(?![a-zA-Z]))|~")
_NUMBER_IN_TEXT = re.compile(r"(\\text[a-z]*\{) ?(\d[\d.,]*+) (?=[a-z])")  # \text{12 cm}
_ROOT = re.compile(r"([√∛]) ?(?:\(([^()]*)\)|\{([^{}]*)\}|([\d.]+|\w))")
_POWER = re.compile("[⁻⁰¹²³⁴-⁹]+")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_MIXED_NUMBER = re.compile(r"(?<=\d) (\d\d?)/(\d+)")
# math-verify would add up the parts. Those of `x^2 3` are apart.
_GAP_IN_A_NUMBER = re.compile(r"(?<=\d)(?<![\^_]\d)(?: |\{,\} ?|,\\! ?)(?=\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
# Up to three bare letters are variables, but for these few.
_UNIT = re.compile(
    r"""(?x) (?: (?<=[\d}]) | (?<=\\pi) | (?<=\\circ) ) \ ? (?! .*(?:illion|thousand|hundred|\bor\b) )
    (?: \\(?:text[a-z]*|mathrm|mbox) \{ (?![ie]\}) (?P<wrapped>[^{}\d]+) (?:\^\d)? \}
      | (?P<bare> [ckm]m | kg | ft | lb | hr | mph | (?<=\\circ\ )[CF] | (?<=\ ) [a-z]{4,} (?:\ [a-z]{2,})? )
    ) (?: \^\d | \^\{\d\} )? $"""
)


def value_and_unit(latex: str) -> tuple[str, str]:
    """An answer in plain LaTeX, and the unit that followed it, or ""."""
    text = " ".join(_LAYOUT.sub(" ", latex).replace(r"\$", "").replace("$", "").split()).rstrip(" .,")
    text = _ROOT.sub(_root, _NUMBER_IN_TEXT.sub(r"\2\1", text))
    text = _POWER.sub(lambda match: f"^{{{unicodedata.normalize('NFKC', match[0])}}}", text)
    text = _FRACTION.sub(lambda match: r"\frac{{{}}}{{{}}}".format(*_decomposed(match[0])), text)
    text = _MIXED_NUMBER.sub(r"\\frac{\1}{\2}", text)
    text = _THOUSANDS.sub(_ungrouped, _GAP_IN_A_NUMBER.sub("", text.translate(_COMMANDS).strip()))
    if not (unit := _UNIT.search(text)):
        return text, ""
    return text[: unit.start()], re.sub("[ .]", "", unit["wrapped"] or unit["bare"])


def _root(match: re.Match[str]) -> str:
    command = r"\sqrt" if match[1] == "√" else r"\sqrt[3]"
    return f"{command}{{{match[2] or match[3] or match[4]}}}"


def _decomposed(fraction: str) -> list[str]:
    return unicodedata.normalize("NFKC", fraction).split("⁄")


def _ungrouped(match: re.Match[str]) -> str:
    """A number without its commas, unless it is in brackets, as `[1,100]` is."""
    before = match.string[: match.start()]
    in_brackets = len(re.findall(r"[(\[]|\\\{", before)) > len(re.findall(r"[)\]]|\\\}", before))
    return match[0] if in_brackets and ",0" not in match[0] else match[0].replace(",", "")
