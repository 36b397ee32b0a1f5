"""The replies that a run folder holds: in its journal or, where it was kept without one, in its results."""

from collections.abc import Iterator
from pathlib import Path

from cutscore.runs.journal import Journal
from cutscore.runs.records import CaseKey, Reply
from cutscore.runs.run import RESPONSES_FILE, RESULTS_FILE, Run


class ResultReplies:
    def __init__(self, run: Run | None) -> None:
        self._run = run
        self._answered: dict[CaseKey, bool] = {}
        for key, result in run.results.items() if run else ():
            # A case whose fixture failed has no reply.
            if result.error_kind != "scorer" or (run and run.transcript(key).response is not None):
                self._answered[key] = result.error_kind != "request"

    def __iter__(self) -> Iterator[CaseKey]:
        return iter(self._answered)

    def history(self) -> Iterator[Reply]:
        return map(self.reply, self)

    def answered(self, key: CaseKey) -> bool:
        return self._answered.get(key, False)

    def reply(self, key: CaseKey) -> Reply:
        assert self._run
        result, transcript = self._run.results[key], self._run.transcript(key)
        return Reply(
            **key._asdict(),
            response=transcript.response,
            reasoning=transcript.reasoning,
            finish_reason=result.finish_reason,
            usage=result.usage,
            latency=result.latency,
            retries=result.retries,
            error=None if self._answered[key] else result.error,
        )


def replies_in(path: Path) -> Journal | ResultReplies:
    if (path / RESPONSES_FILE).exists():
        return Journal(path / RESPONSES_FILE)
    return ResultReplies(Run.open(path) if (path / RESULTS_FILE).exists() else None)
