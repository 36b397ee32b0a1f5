"""A run's errors, grouped by cause."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted
from cutscore.core.redaction import without_where_lines
from cutscore.runs.records import Result
from cutscore.runs.run import Run

# Token counts and request ids differ between errors of one cause. An HTTP status tells causes apart.
_PARTICULARS = re.compile(r"\b(?![45]\d\d\b)\w*\d\w*")
_TRACEBACK_FOLDERS = re.compile(r'^( *File ")(?:[A-Za-z]:)?[/\\][^"\n]*[/\\]', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Cause:
    """The errors that have one message."""

    message: str
    """That of the first case."""
    results: Sequence[Result]
    varies: bool
    """Whether the other cases' messages differ in their numbers or ids."""
    kind: str | None
    """None for an ordinary test, whose body may raise for any reason."""

    @property
    def heading(self) -> str:
        return counted(len(self.results), f"{self.kind} error" if self.kind else "error") + (
            " like" if self.varies else ""
        )


def causes_of(run: Run) -> list[Cause]:
    """The causes of the run's errors, the commonest first."""
    groups = defaultdict(list)
    for name, benchmark in run.plan.benchmarks.items():
        for result in run.results_of(name):
            if result.error is not None:
                kind = None if benchmark.is_ordinary_test else result.error_kind
                groups[kind, _PARTICULARS.sub("#", _message(result))].append(result)
    return [
        Cause(_message(results[0]), results, varies=len(set(map(_message, results))) > 1, kind=kind)
        for (kind, _), results in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]


def tally(causes: Sequence[Cause]) -> str:
    """Stands in for the causes that a report leaves out."""
    errors = sum(len(cause.results) for cause in causes)
    return f"{counted(errors, 'error')} of {counted(len(causes), 'other cause')}" if causes else ""


def error_text(result: Result) -> str:
    """The whole error, with the files of a traceback named without their folders."""
    return _TRACEBACK_FOLDERS.sub(r"\1", result.error or "")


def _message(result: Result) -> str:
    return one_line(without_where_lines((result.error or "").partition("\n")[0]), 400)
