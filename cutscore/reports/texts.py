"""The texts of one case, as every report shows them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cutscore.core.escaping import as_text, one_line
from cutscore.runs.records import CaseKey, Transcript
from cutscore.runs.run import Run

_PARAMETERS = re.compile(r"\[user\]\n(?=\w+ = |\Z)")
_PHRASE = 40
_FEWEST_REPEATS = 8


class CaseTexts(NamedTuple):
    """A case's transcript, and what reports show beside it."""

    transcript: Transcript
    """With no response or answer where an ordinary test recorded none."""
    prompt_title: str
    context: Sequence[str]
    read_as: str | None
    """The answer, unless it would only repeat the response."""


def texts_of(run: Run, key: CaseKey) -> CaseTexts:
    """The case's texts, without the stand-ins for what an ordinary test did not record."""
    transcript, title = run.transcript(key), "Prompt"
    response = transcript.response
    if run.plan.benchmarks[key.benchmark].is_ordinary_test:
        if parameters := _PARAMETERS.match(transcript.prompt):
            transcript, title = replace(transcript, prompt=transcript.prompt[parameters.end() :]), "Parameters"
        if not (response and response.messages):
            transcript = replace(transcript, response=None, answer=None)
    answer = None if transcript.answer is None else as_text(transcript.answer)
    read_as = None if response and answer == response.text.strip() else answer
    return CaseTexts(transcript, title, response.context if response else (), read_as)


def repetition(transcript: Transcript) -> str:
    """Says that the response is caught in a loop, if a phrase from its middle or end recurs far more than is asked."""
    text = transcript.response.text if transcript.response else ""
    if len(text) < _PHRASE * _FEWEST_REPEATS:
        return ""
    target = transcript.target if isinstance(transcript.target, str) else ""
    for end in (len(text), len(text) * 3 // 4, len(text) // 2):
        phrase = text[end - _PHRASE : end]
        times = text.count(phrase)
        if times >= _FEWEST_REPEATS and times * _PHRASE * 20 >= len(text) and times > 2 * target.count(phrase):
            return f'The response repeats itself: "{one_line(phrase, _PHRASE)}" occurs {times:,} times.'
    return ""
