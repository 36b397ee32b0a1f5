"""The program behind `mathematics.py`. For each line `[answer, target]` that it reads, it prints true or false."""

import json
import logging
import resource
import signal
import sys
import warnings
from contextlib import redirect_stdout, suppress
from typing import Any

# Of processor time, so that a busy machine gives the same verdicts.
MOST_SECONDS = 2
MOST_BYTES = 4 << 30


def are_equal(answer: str, target: str) -> bool:
    from math_verify import verify

    return bool(verify(_parsed(target), _parsed(answer), timeout_seconds=None))


def _parsed(latex: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    # The default would add the reader of plain expressions, which hands its text to Python's eval, and would go on to
    # try the parts of a box that cannot be read whole.
    readers = [LatexExtractionConfig(boxed_match_priority=0)]
    return parse(f"\\boxed{{{' '.join(latex.split())}}}", readers, extraction_mode="first_match", parsing_timeout=None)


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
