"""Finds the judgements that earlier runs have paid for."""

from collections.abc import Sequence
from pathlib import Path

from cutscore.core.types import Judgement
from cutscore.runs.records import CaseKey
from cutscore.runs.run import RESULTS_FILE, Run


class EarlierJudgements:
    """Those in the results of the folder that a run resumes, and of the one whose responses it reuses."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._runs = [Run.open(folder) for folder in folders if (folder / RESULTS_FILE).exists()]

    def find(self, key: CaseKey, request: str) -> Judgement | None:
        """`request` is the digest of the judge's whole request."""
        for transcript in (run.transcript(key) for run in self._runs if key in run.results):
            for name, asked in transcript.judge_requests.items():
                if asked == request and transcript.response:
                    return transcript.response.judgements.get(name)
        return None
