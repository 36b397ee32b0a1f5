"""Answer parsers. Each takes a raw response, ignores its reasoning, and gives None where there is no answer.

All take time linear in the length of the response.
"""

import re

from cutscore.metrics.thoughts import without_thoughts

_BOX = re.compile(r"\\boxed\s?\{")
_BRACE = re.compile(r"\\?[{}]")  # an escaped one, as in \{1, 2\}, opens and closes nothing
_LATEX_WRAPPER = re.compile(r"\\(?:text|math)(?:bf|it|rm|sf|tt|normal)?\s?\{([^{}]*)\}")
_LATEX_ESCAPE = re.compile(r"\\([_%$&# ])")
_DEEPEST_WRAPPING = 4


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
    r"""The content of the last `\boxed{...}`, as it is written. If that one is never closed, no earlier one counts."""
    final = final_text(text) or ""
    start = max((box.end() for box in _BOX.finditer(final)), default=None)
    if start is None:
        return None
    depth = 1
    for brace in _BRACE.finditer(final, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return final[start : brace.start()]
    return None


def matched(text: str, pattern: str) -> str | None:
    """The last match of a regular expression, or its first group if it has one, without outer white space."""
    found: str | None = None
    final = without_thoughts(text, reading=pattern.replace("\\", ""))
    for match in re.finditer(pattern, final if final.strip() else ""):
        if match[0]:
            found = match[1 if match.re.groups else 0]
    return None if found is None else found.strip()
