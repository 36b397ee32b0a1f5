"""Finds the judgements that earlier runs have paid for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cutscore.core.types import Judgement, Response
from cutscore.metrics.parsers import final_text
from cutscore.runs.journal import JUDGE_CALL, REUSED_CALL, Journal
from cutscore.runs.older_releases import may_have_been_misread
from cutscore.runs.records import CaseKey, Reply
from cutscore.runs.run import RESPONSES_FILE, RESULTS_FILE, Run

JudgementReader = Callable[[Response], Judgement | None]


class EarlierJudgements:
    """The judgements in the folder that a run resumes, and in the one whose responses it reuses.

    A baseline of two files has them only in its results, and a run that stopped has some only in its journal.
    """

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._runs = [Run.open(folder) for folder in folders if (folder / RESULTS_FILE).exists()]
        self._journals = [Journal(path) for folder in folders if (path := folder / RESPONSES_FILE).exists()]

    def find(self, key: CaseKey, request: str, read: JudgementReader) -> Judgement | None:
        """`request` is the digest of the judge's whole request, and `read` finds the verdict in a reply to it."""
        may_be_misread = False
        for journal in self._journals:
            if (copy := journal.call(key, f"{REUSED_CALL} {request}")) and copy.response:
                return copy.response.judgements[request]
            if (reply := journal.call(key, f"{JUDGE_CALL} {request}")) and reply.response:
                if judgement := read(reply.response):
                    return judgement
                may_be_misread |= may_have_been_misread(final_text(reply.response.text) or "")
        for transcript in (run.transcript(key) for run in self._runs if key in run.results and not may_be_misread):
            judgements = transcript.response.judgements if transcript.response else {}
            for name, asked in transcript.judge_requests.items():
                if asked == request and name in judgements:
                    return judgements[name]
        return None


def keep_reused(journal: Journal, key: CaseKey, request: str, judgement: Judgement) -> None:
    """Copies an earlier judgement into a run's journal, so that the run can be resumed without the earlier folder."""
    if not any(journal.call(key, f"{kind} {request}") for kind in (JUDGE_CALL, REUSED_CALL)):
        response = Response(text="", judgements={request: judgement})
        journal.add(Reply(**key._asdict(), call=f"{REUSED_CALL} {request}", response=response))
