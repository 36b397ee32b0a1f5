"""Every reply, on disk from the moment it arrives."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cutscore.runs.lines import LineFile, encode_line
from cutscore.runs.records import CaseKey, Reply, flattened, unflattened
from cutscore.runs.spending import Spending


class Journal:
    """A later line for a case replaces an earlier one, as when a resumed run asks again for what failed."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self._lines = LineFile(path, writable=writable)
        self._spans: dict[CaseKey, tuple[int, int]] = {}
        self._failed: set[CaseKey] = set()
        self.spending: defaultdict[str, Spending] = defaultdict(Spending)
        """By benchmark."""
        self.judge_spending: defaultdict[str, Spending] = defaultdict(Spending)
        for span, reply in self._scan():
            self._note(reply, span)

    def __iter__(self) -> Iterator[CaseKey]:
        return iter(self._spans)

    def history(self) -> Iterator[Reply]:
        """Every line, those that were replaced too."""
        return (reply for _, reply in self._scan())

    def answered(self, key: CaseKey) -> bool:
        return key in self._spans and key not in self._failed

    def add(self, reply: Reply) -> None:
        self._note(reply, self._lines.append(encode_line(flattened(reply))))

    def line(self, key: CaseKey) -> bytes:
        """The reply as JSON, ready to pass to a worker."""
        return self._lines.read_bytes(self._spans[key])

    def reply(self, key: CaseKey) -> Reply:
        return unflattened(Reply, self._lines.read(self._spans[key]), str(self._lines.path))

    def close(self) -> None:
        self._lines.close()

    def _scan(self) -> Iterator[tuple[tuple[int, int], Reply]]:
        for span, number, line in self._lines.scan():
            yield span, unflattened(Reply, line, f"{self._lines.path}, line {number}")

    def _note(self, reply: Reply, span: tuple[int, int]) -> None:
        # A reader on another thread must never take a failure for an answer.
        if reply.error is not None:
            self._failed.add(reply.key)
        self._spans[reply.key] = span
        if reply.error is None:
            self._failed.discard(reply.key)
        self.spending[reply.benchmark].add(reply)
