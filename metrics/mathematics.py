"""Compares two pieces of LaTeX as mathematics, with math-verify.

The comparison runs in a child process. math-verify's own time limit is a signal handler, which works only in the main
thread and cannot interrupt one long multiplication, whereas a process can always be ended.
"""

import atexit
import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from cutscore.metrics.latex import value_and_unit

_DECIMAL = re.compile(r"-?(?:[0-9]*+\.)?[0-9]++")
_LONGEST_SYMBOL = 2
LONGEST_ANSWER = 1000
MISSING_EXTRA = "comparing mathematics needs math-verify, which is not installed: pip install 'pytest-cutscore[math]'"


def can_compare_mathematics() -> bool:
    """Whether the extra `math` is installed."""
    return find_spec("math_verify") is not None


@lru_cache(maxsize=4096)  # rollouts repeat their answers
def same_mathematics(answer: str, target: str) -> bool:
    """Whether an answer equals the target. One that is too long, or takes too long to compare, does not."""
    if len(answer) > LONGEST_ANSWER:
        return answer == target
    (answer, unit), (target, target_unit) = value_and_unit(answer), value_and_unit(target)
    # Only symbols can be compared: `m` and `meters` are one unit.
    if unit != target_unit and all(0 < len(each) <= _LONGEST_SYMBOL for each in (unit, target_unit)):
        return False
    if _DECIMAL.fullmatch(answer) and _DECIMAL.fullmatch(target):  # math-verify would round both to six places
        return Decimal(answer) == Decimal(target)
    return answer == target or _CHILD.compare(answer, target)


class _ComparingChild:
    """The child process. It starts on first use, and again after a comparison that ran out of time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def compare(self, answer: str, target: str) -> bool:
        with self._lock:
            process = self._process = self._process or _start()
            assert process.stdin
            assert process.stdout
            try:
                with suppress(BrokenPipeError):
                    print(json.dumps([answer, target]), file=process.stdin, flush=True)
                if reply := process.stdout.readline():
                    return bool(json.loads(reply))
                code = process.wait()
            except BaseException:  # an interruption, after which its reply would be taken for the next one's
                self.stop()
                raise
            self.stop()
            if code != -signal.SIGPROF:
                raise RuntimeError(f"math-verify's process ended with the code {code}")
            return False

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _start() -> subprocess.Popen[str]:
    # -P keeps this folder off the path, where our numbers.py would hide the standard library's.
    words = [sys.executable, "-P", str(Path(__file__).with_name("mathematics_child.py"))]
    # In a session of its own, so that Ctrl-C reaches only the run. It ends when its input closes.
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True)


_CHILD = _ComparingChild()
atexit.register(_CHILD.stop)
