"""Every reply, on disk from the moment it arrives: a case's own in `responses.jsonl`, and further calls beside it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cutscore.core.key_shapes import MASK
from cutscore.core.types import Response
from cutscore.runs.lines import LineFile, encode_line
from cutscore.runs.older_releases import current_reply
from cutscore.runs.records import CaseKey, Reply, flattened, unflattened
from cutscore.runs.spending import Spending

CALLS_FILE = "calls.jsonl"
TURN_CALL, STEP_CALL, JUDGE_CALL, REUSED_CALL, RECHECK_CALL = "turn", "next_messages", "judge", "reused", "recheck"
"""The first word of a further call's name. A reused call is a judgement that another run paid for."""
UNSCORED_CALL = "unscored"
"""Names a line with an app's calls that count for the run alone."""

_Span = tuple[int, int]


class Journal:
    """A run's replies, which are added as they arrive and read back by case.

    A later line for a call replaces an earlier one, as when a resumed run asks again for what failed.
    """

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self._lines = LineFile(path, writable=writable)
        calls = path.with_name(CALLS_FILE)
        self._calls = LineFile(calls, writable=writable) if calls.exists() else None
        self._spans: dict[CaseKey, _Span] = {}
        self._failed: set[CaseKey] = set()
        self._call_spans: dict[tuple[CaseKey, str], _Span] = {}
        self.masked: set[CaseKey] = set()
        """The cases of benchmarks whose response is known only with a mask in it."""
        self.episodes: set[CaseKey] = set()
        """The cases that have turns here."""
        self.tool_failures: set[CaseKey] = set()
        """The cases of which any line has `met_tool_failure`."""
        self.spending: defaultdict[str, Spending] = defaultdict(Spending)
        """By benchmark."""
        self.judge_spending: defaultdict[str, Spending] = defaultdict(Spending)
        try:
            for span, reply in self._scan():
                self._note(reply, span, has_mask=writable and is_masked(reply.response))
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[CaseKey]:
        return iter(self._spans)

    def history(self) -> Iterator[Reply]:
        """Every line, those that were replaced too."""
        return (reply for _, reply in self._scan())

    def answered(self, key: CaseKey) -> bool:
        return key in self._spans and key not in self._failed

    def holds(self, reply: Reply) -> bool:
        """Whether this very reply is the case's last."""
        return reply.key in self._spans and self._lines.read_bytes(self._spans[reply.key]) == _line_of(reply)

    def add(self, reply: Reply) -> None:
        lines = self._lines
        if reply.call:
            lines = self._calls = self._calls or LineFile(lines.path.with_name(CALLS_FILE), writable=True)
        line = _line_of(reply)
        self._note(reply, lines.append(line), has_mask=MASK.encode() in line)

    def size(self, key: CaseKey) -> int:
        """The bytes that the case's reply takes."""
        return self._spans[key][1]

    def reply(self, key: CaseKey) -> Reply:
        return unflattened(Reply, current_reply(self._lines.read(self._spans[key])), str(self._lines.path))

    def call(self, key: CaseKey, name: str) -> Reply | None:
        """The reply to a further call of the case, or None unless that call has succeeded."""
        if not (self._calls and (span := self._call_spans.get((key, name)))):
            return None
        return unflattened(Reply, self._calls.read(span), str(self._calls.path))

    def restart_if_masked(self, key: CaseKey, most_turns: int) -> None:
        """Forget an episode's turns and steps if one has a mask in it, since the model must not be sent that."""
        names = [
            name for number in range(most_turns + 1) for name in (f"{TURN_CALL} {number}", f"{STEP_CALL} {number}")
        ]
        if any(is_masked(reply.response) for name in names if (reply := self.call(key, name))):
            for name in names:
                self._call_spans.pop((key, name), None)

    def close(self) -> None:
        for lines in filter(None, (self._lines, self._calls)):
            lines.close()

    def _scan(self) -> Iterator[tuple[_Span, Reply]]:
        for lines in filter(None, (self._calls, self._lines)):
            for span, number, line in lines.scan():
                yield span, unflattened(Reply, current_reply(line), f"{lines.path}, line {number}")

    def _note(self, reply: Reply, span: _Span, *, has_mask: bool) -> None:
        key = reply.key
        if reply.met_tool_failure:
            self.tool_failures.add(key)
        if reply.call:
            self._note_call(reply, span)
            return
        if has_mask and not reply.outcome:
            self.masked.add(key)
        else:
            self.masked.discard(key)
        # A reader on another thread must never take a failure for an answer.
        if reply.error is not None:
            self._failed.add(key)
        self._spans[key] = span
        if reply.error is None:
            self._failed.discard(key)
        if key not in self.episodes:  # whose turns were each counted
            self.spending[reply.benchmark].add(reply)

    def _note_call(self, reply: Reply, span: _Span) -> None:
        if reply.error is None:
            self._call_spans[reply.key, reply.call] = span
        if reply.call.startswith(JUDGE_CALL):
            self.judge_spending[reply.benchmark].add(reply)
        elif reply.call.startswith((RECHECK_CALL, UNSCORED_CALL)):
            self.spending[reply.benchmark].add(reply)
        elif reply.call.startswith(TURN_CALL):
            self.episodes.add(reply.key)
            self.spending[reply.benchmark].add(reply)


def is_masked(response: Response | None) -> bool:
    """Whether it was read from a file that hid a part of it."""
    return MASK in repr(response)


def _line_of(reply: Reply) -> bytes:
    return encode_line(flattened(reply))
