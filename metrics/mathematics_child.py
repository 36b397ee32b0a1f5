"""The program behind `mathematics.py`. For each line `[answer, target]` that it reads, it prints true or false."""

import json
import logging
import resource
import signal
import sys
import warnings
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from typing import Any

# Of processor time, so that a busy machine gives the same verdicts.
MOST_SECONDS = 2
MOST_BYTES = 4 << 30
_SIX_DIGITS = 5e-6


def are_equal(answer: str, target: str) -> bool:
    from math_verify import verify

    given, wanted = _parsed(answer), _parsed(target)
    if not verify(wanted, given, timeout_seconds=None):
        return False
    # math-verify rounds to six decimal places, at which all small numbers are equal.
    sizes, wanted_sizes = sorted(_sizes(given[0])), sorted(_sizes(wanted[0]))
    if len(sizes) != len(wanted_sizes):
        return True
    return all(abs(a - b) <= _SIX_DIGITS * b for a, b in zip(sizes, wanted_sizes, strict=True))


def _parsed(latex: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    # The default would add the reader of plain expressions, which hands its text to Python's eval, and would go on to
    # try the parts of a box that cannot be read whole. Its units include variables such as m and t.
    rules = replace(LatexExtractionConfig().normalization_config, units=False)
    readers = [LatexExtractionConfig(boxed_match_priority=0, normalization_config=rules)]
    return parse(f"\\boxed{{{latex}}}", readers, extraction_mode="first_match", parsing_timeout=None)


def _sizes(value: Any) -> list[Any]:
    """The absolute value of each number that an answer is, lists or assigns. A percentage has two readings, so none."""
    from sympy import Eq, Expr, FiniteSet, Interval, MatrixBase, Tuple, UnevaluatedExpr

    if isinstance(value, Eq):
        return _sizes(value.rhs) if value.lhs.is_Symbol else []
    if isinstance(value, Interval):
        return _sizes(value.start) + _sizes(value.end)
    if isinstance(value, Tuple | FiniteSet | MatrixBase):
        return [size for item in value for size in _sizes(item)]
    if not isinstance(value, Expr) or not value.is_number or value.has(UnevaluatedExpr):
        return []
    size = abs(value.doit().evalf())
    return [size] if size.is_comparable and size.is_finite else []


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    are_equal(r"\frac{x^2}{\sqrt{2}}", "(x + 1)^2")  # so that loading the libraries counts against no answer
    with suppress(ValueError):  # the limit is lower already, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends the process, whatever it is doing
    for line in sys.stdin:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        with redirect_stdout(sys.stderr):
            verdict = are_equal(*json.loads(line))
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(verdict), flush=True)


if __name__ == "__main__":
    main()
