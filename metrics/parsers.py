"""Answer parsers. Each takes a raw response, ignores its reasoning, and gives None where there is no answer.

All take time linear in the length of the response.
"""

import re
from collections.abc import Callable

from cutscore.metrics.thoughts import without_thoughts

_BOX = re.compile(r"\\boxed\s?\{")
_BRACE = re.compile(r"\\?[{}]")  # an escaped one, as in \{1, 2\}, opens and closes nothing
_LATEX_WRAPPER = re.compile(r"\\(?:text|math)(?:bf|it|rm|sf|tt|normal)?\s?\{([^{}]*)\}")
_LATEX_ESCAPE = re.compile(r"\\([_%$&# ])")
_DEEPEST_WRAPPING = 4
_EMPTY = re.compile(r"(?:[\s~{}.…]|\\[,;:! ]|\\(?:q?quad|text|[lc]?dots|phantom\{\w*\}))*+")
_LAYOUT = re.compile(r"\\(?:[,;:! ()\[\]]|q?quad|text[a-z]*)|[${}*~]")
_BETWEEN_ITEMS = re.compile(
    r"""(?ix) (?: [\w %]{0,20}? (?: \s*+ (?: [,;] | \b(?:and|or)\b ) )+ (?:\ (?:maybe|perhaps|possibly|also|else))?
                | \s*\n\ *(?:-|\d\.)\ | \ * )                                                       # a list's marker
    \s* (?: [a-z]_?\d?\ ?=\ * )?                                                                    # x_2 =
    """
)
_LONGEST_GAP = 80
_QUESTION_HEADING = re.compile(
    r"""(?mx) (?: ^ | (?<=[\d.}]\ ) ) [\#*\[\ ]{0,8}+ (?: (?:New|Next|Another)\ )?
    (?: Q | (?i:question|problem|user) | Exercise | Human ) \ ?(?P<number>\d*+) \*{0,2} (?: [:\]] | \.\s | $ )
    | ^Solve\ the\ problem\ step\ by\ step\. | <\|(?:im_end|eot_id|endoftext)\|>  # our prompt, or the end of a turn
    """
)


def final_text(text: str) -> str | None:
    """What follows the reasoning, white space included, or None if that is blank."""
    final = without_thoughts(text)
    return final if final.strip() else None


def tagged(text: str, tag: str = "answer") -> str | None:
    """The content of the last complete `<tag>...</tag>`, without outer white space."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    final = without_thoughts(text, reading=opening)
    start = final.rfind(opening, 0, max(final.rfind(closing), 0))
    if start < 0:
        return None
    return final[start + len(opening) :].partition(closing)[0].strip()


def boxed(text: str) -> str | None:
    r"""The content of the last `\boxed{...}`, without wrappers such as `\text{}` or escapes such as `\_`."""
    content = boxed_latex(text)
    if content is None:
        return None
    for _ in range(_DEEPEST_WRAPPING):
        content = _LATEX_WRAPPER.sub(r"\1", content)
    return _LATEX_ESCAPE.sub(r"\1", content).strip()


def boxed_latex(text: str) -> str | None:
    r"""The content of the last `\boxed{...}`, as it is written. A list of boxes is joined by commas."""
    return ", ".join(last_boxes(final_text(text) or "")) or None


def last_boxes(text: str) -> list[str]:
    """The distinct contents of the last box that is not empty, and of those that are listed with it.

    If the last box is never closed, no earlier one counts.
    """
    contents: list[str] = []
    limit = len(text)
    for box in reversed(list(_BOX.finditer(text))):
        end = _closing_brace(text, box.end(), limit)
        if end is None or (contents and not _is_between_items(text[end + 1 : limit])):
            break
        if not _EMPTY.fullmatch(text, box.end(), end):
            contents.append(text[box.end() : end])
        limit = box.start()
    return list(dict.fromkeys(reversed(contents)))


def _closing_brace(text: str, start: int, limit: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, limit):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None


def _is_between_items(gap: str) -> bool:
    return len(gap) <= _LONGEST_GAP and bool(_BETWEEN_ITEMS.fullmatch(_LAYOUT.sub("", gap)))


def before_next_question(text: str, has_answer: Callable[[str], bool]) -> str:
    """The text without any question that the model goes on to invent once it has answered."""
    start = 0
    for heading in _QUESTION_HEADING.finditer(text):
        if has_answer(text[start : heading.start()]):
            return text[: heading.start()]
        if heading["number"] == "1":  # it breaks the problem into questions of its own
            break
        start = heading.start()
    return text


def matched(text: str, pattern: str) -> str | None:
    """The last match of a regular expression, or its first group if it has one, without outer white space."""
    found: str | None = None
    final = without_thoughts(text, reading=pattern.replace("\\", ""))
    for match in re.finditer(pattern, final if final.strip() else ""):
        if match[0]:
            found = match[1 if match.re.groups else 0]
    return None if found is None else found.strip()
