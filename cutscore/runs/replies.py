"""The replies that a run folder holds: in its journal or, where it was kept without one, in its results."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cutscore.runs.journal import Journal
from cutscore.runs.records import CaseKey, Reply
from cutscore.runs.run import RESPONSES_FILE, RESULTS_FILE, Run


class ResultReplies:
    """A run's results, read as a journal is."""

    def __init__(self, path: Path) -> None:
        self._answered: dict[CaseKey, bool] = {}
        if not (path / RESULTS_FILE).exists():
            return
        self._run = run = Run.open(path)
        for key, result in run.results.items():
            answered = result.error is None or bool(run.transcript(key).response)
            if answered or result.error_kind == "request":  # a case whose fixture failed has no reply
                self._answered[key] = answered

    def __iter__(self) -> Iterator[CaseKey]:
        return iter(self._answered)

    def history(self) -> Iterator[Reply]:
        return map(self.reply, self)

    def answered(self, key: CaseKey) -> bool:
        return self._answered.get(key, False)

    def reply(self, key: CaseKey) -> Reply:
        result, response = self._run.results[key], self._run.transcript(key).response
        if response is None:
            return Reply(**key._asdict(), error=result.error, retries=result.retries)
        return Reply(**key._asdict(), response=replace(response, judgements={}), retries=result.retries)


def replies_in(path: Path) -> Journal | ResultReplies:
    return Journal(path / RESPONSES_FILE) if (path / RESPONSES_FILE).exists() else ResultReplies(path)
