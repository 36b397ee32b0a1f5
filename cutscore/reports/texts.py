"""The texts of one case, as every report shows them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cutscore.runs.records import CaseKey, Transcript
from cutscore.runs.run import Run

_PARAMETERS = re.compile(r"\[user\]\n(?=\w+ = |\Z)")


class CaseTexts(NamedTuple):
    transcript: Transcript
    """With no response or answer where an ordinary test recorded none."""
    prompt_title: str
    context: Sequence[str]


def texts_of(run: Run, key: CaseKey) -> CaseTexts:
    """An ordinary test's result has stand-ins for what it did not record, which a reader should not see."""
    transcript, title = run.transcript(key), "Prompt"
    response = transcript.response
    if run.plan.benchmarks[key.benchmark].fingerprint:
        if parameters := _PARAMETERS.match(transcript.prompt):
            transcript, title = replace(transcript, prompt=transcript.prompt[parameters.end() :]), "Parameters"
        if not (response and response.messages):
            transcript = replace(transcript, response=None, answer=None)
    return CaseTexts(transcript, title, response.context if response else ())
