"""A run's errors, grouped by cause."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted
from cutscore.core.redaction import without_where_lines
from cutscore.runs.records import Result
from cutscore.runs.run import Run

# Token counts and request ids differ between errors of one cause. An HTTP status tells causes apart.
_PARTICULARS = re.compile(r"\b(?![45]\d\d\b)\w*\d\w*")
_TRACEBACK_FOLDERS = re.compile(r'^( *File ")(?:[A-Za-z]:)?[/\\][^"\n]*[/\\]', re.MULTILINE)


class Cause(NamedTuple):
    """The errors whose messages are the same, but for numbers and ids."""

    heading: str
    """Such as "2 request errors like"."""
    message: str
    """That of the first case."""
    results: Sequence[Result]


def causes_of(run: Run) -> list[Cause]:
    """The causes of the run's errors, the commonest first."""
    groups = defaultdict(list)
    for name, benchmark in run.plan.benchmarks.items():
        for result in run.results_of(name):
            if result.error is not None:
                # The body of an ordinary test may raise for any reason.
                kind = None if benchmark.is_ordinary_test else result.error_kind
                groups[kind, _PARTICULARS.sub("#", _message(result))].append(result)
    causes = []
    for (kind, _), results in groups.items():
        heading = counted(len(results), f"{kind} error" if kind else "error")
        varies = len(set(map(_message, results))) > 1
        causes.append(Cause(f"{heading} like" if varies else heading, _message(results[0]), results))
    return sorted(causes, key=lambda cause: -len(cause.results))


def other_causes(causes: Sequence[Cause]) -> str:
    """A count of the causes that a report leaves out, and of their errors."""
    errors = sum(len(cause.results) for cause in causes)
    return f"{counted(errors, 'error')} of {counted(len(causes), 'other cause')}" if causes else ""


def error_text(result: Result) -> str:
    """The whole error, with the files of a traceback named without their folders."""
    return _TRACEBACK_FOLDERS.sub(r"\1", result.error or "")


def _message(result: Result) -> str:
    return one_line(without_where_lines((result.error or "").partition("\n")[0]), 400)
