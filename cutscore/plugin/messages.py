"""What tests and the controller say to each other. Under xdist these cross between processes as JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

import pytest

from cutscore.fetching.fetcher import SESSION_ENDED, ReplyBatch
from cutscore.runs.app_calls import AppCall
from cutscore.runs.records import Reply
from cutscore.runs.results import FinishedCase

REPORT_ATTRIBUTE = "cutscore_case"
"""Where the last report of a case's test carries its `CaseEnd`."""


class Question(StrEnum):
    """What the test of a case may ask. The answer is a `ReplyBatch`."""

    REPLY = auto()
    """Whether to run, and with what reply. An ordinary test gets a reply only if an earlier attempt ran its body."""
    BODY = auto()
    """The reply of its concurrent body, once that has ended. Its process may be given the test's other bodies."""
    LEAVE = auto()
    """Answered once all the concurrent bodies in its process have ended."""
    RECHECK = auto()
    """Whether to try its example again, after a try that failed."""
    TOLERANCE = auto()
    """Whether its error, of a request or a body, is within `--eval-max-errors`."""


AskController = Callable[[Question, int], ReplyBatch]
"""Waits for the answer to a question on the case at a position."""


@dataclass(frozen=True, kw_only=True, slots=True)
class CaseEnd:
    """Tells the controller that a case's test has ended."""

    position: int
    case: FinishedCase | None = None
    """None if it was skipped."""
    does_not_apply: bool = False
    """Whether it was an ordinary test's own call of `pytest.skip` that skipped it."""
    is_new_reply: bool = False
    """Whether the reply is a body's, which the journal does not have yet."""
    rechecks: Sequence[Reply] = ()
    unowned_calls: Sequence[AppCall] = ()
    """An app's calls in that process which count for the run alone."""
    thumbnails: Mapping[str, str] = field(default_factory=dict)
    """By name and in base64, those that this process has not sent before."""


def skip_if_told(item: pytest.Item, answer: ReplyBatch) -> ReplyBatch:
    """The answer, unless it says to skip the test, and perhaps to end the session."""
    if answer == SESSION_ENDED:
        item.session.shouldfail = item.session.shouldfail or str(answer.skip)
    if answer.skip is not None:
        pytest.skip(answer.skip)
    return answer
