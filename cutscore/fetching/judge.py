"""What the judge is asked about one criterion, and how its reply is read."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from cutscore.core.criteria import Criterion, YesOrNo
from cutscore.core.escaping import as_text, one_line
from cutscore.core.finish_reasons import is_cut_off
from cutscore.core.key_shapes import masked
from cutscore.core.messages import text_of, transcript_of
from cutscore.core.types import Judgement, Message, Response
from cutscore.fetching.caller import Correction
from cutscore.fetching.requests import Request
from cutscore.metrics.parsers import final_text
from cutscore.models.model import Prompt
from cutscore.runs.codec import digest
from cutscore.runs.records import CaseKey
from cutscore.runs.visible import visible_context, visible_messages

_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=tuple)  # a dict would hide a verdict given twice
_OBJECT_START = re.compile(r'\{\s*"')
# What starts a turn, in our transcript or in a chat template. Servers read the latter as tokens wherever they stand.
_TURN_MARKER = re.compile(
    r"<(?=[|\uff5c][^\s<>]{1,40}>|(?:start|end)_of_turn>)|\[(?=/?INST\])|^\[(?=(?:system|user|assistant|tool)\]\s*$)",
    re.MULTILINE,
)
_LETTERS = re.compile(r"[^\W_]+")
_HINTS = {
    "target": " The target shows what a right answer is.",
    "context": " The context is what an answer should rest on.",
}
_MOST_SEARCHED = 20_000
_LONGEST_REASON = 2_000


class _NoVerdictError(Exception):
    """Its text says what is wrong with the form of the judge's reply."""


@dataclass(frozen=True, slots=True)
class Question:
    """One call's worth of what the judge is asked about a criterion. It reads the judge's reply too."""

    criterion: Criterion
    prompt: Prompt
    material: str
    """All that the judge is shown of the model's and the data's text."""

    def judgement_in(self, reply: Response) -> Judgement | None:
        """The verdict of the JSON object that ends the reply, or None if the reply has another form."""
        try:
            return self._read(reply)
        except _NoVerdictError:
            return None

    def correction_for(self, reply: Response) -> Correction | None:
        """The request that says what was wrong and asks again, or None if the reply gives a verdict."""
        try:
            self._read(reply)
        except _NoVerdictError as fault:
            said = {"role": "assistant", "content": inert(reply.text) or "(nothing)"}
            form = f'one JSON object and nothing else: a short "reason", and a "verdict" of {self.criterion.choices}'
            again = {"role": "user", "content": f"Your reply gives no verdict: {fault}. Reply with {form}."}
            cause = f"its reply gives no verdict: {fault}\n{one_line(reply.text, 500)}"
            return Correction(cause, replace(self.prompt, messages=[*self.prompt.messages, said, again]))
        return None

    def _read(self, reply: Response) -> Judgement:
        before, spelling, members = _split_at_last_object(reply.text)
        if before:  # a reply that is one object may quote a marker of reasoning, which then hides nothing
            before, spelling, members = _split_at_last_object(final_text(reply.text) or "")
        if is_cut_off(reply.finish_reason) and (before or not spelling):  # what it had written may be a draft
            raise _NoVerdictError("it was cut off at the token limit")
        if not spelling:
            raise _NoVerdictError("it does not end with a valid JSON object")
        criterion = self.criterion
        values = {criterion.value_of(said) for key, said in members if key.casefold() == "verdict"}
        if len(values) != 1 or (value := values.pop()) is None:
            raise _NoVerdictError(f'its object needs one "verdict", of {criterion.choices}')
        # Where the material holds this verdict, an object after other words may be a loose quotation of it.
        shown = _letters(self.material)
        is_planted = any(
            _letters(f"verdict{word}") in shown for word, its in criterion.spellings.items() if its == value
        )
        if _letters(spelling) in shown or (before and is_planted):
            raise _NoVerdictError("it may be quoting the material, so give a reason in your own words")
        reason = next((said for key, said in members if key.casefold() == "reason"), None)
        return criterion.judgement(value, str(reason or "")[:_LONGEST_REASON])


def question_on(request: Request, response: Response, criterion: Criterion) -> Question:
    """The question on one response. Its text must not change, or saved judgements and baselines stop matching."""
    *steps, last = visible_messages(response)
    sections = {
        "conversation": inert_transcript([*request.messages, *steps]),
        "context": inert(visible_context(response)),
        "response": inert(text_of(last).strip()),
        "target": target_text(request.target),
    }
    return question_from(criterion, sections, "Judge the response.")


def prompt_digest() -> str:
    """A digest of our own words in the first request to the judge, which a plan records."""
    request = Request(key=CaseKey("", "", 0), messages=[], target="a target")
    return digest(question_on(request, Response(text=""), YesOrNo("")).prompt.messages)


def question_from(criterion: Criterion, sections: Mapping[str, str], task: str) -> Question:
    """The question that shows the judge these sections, by their names."""
    sections = {name: text for name, text in sections.items() if text or not name.startswith(tuple(_HINTS))}
    # No text can hold its own digest, so none can close its section.
    code = digest({name: masked(text) for name, text in sections.items()})
    material = "\n\n".join(f"<{name}-{code}>\n{content}\n</{name}-{code}>" for name, content in sections.items())
    hints = "".join(hint for kind, hint in _HINTS.items() if any(name.startswith(kind) for name in sections))
    user = f"{material}\n\n{task}{hints}\nCriterion: {criterion.question}"
    messages = [{"role": "system", "content": criterion.instruction}, {"role": "user", "content": user}]
    return Question(criterion, Prompt(messages, verdict_schema=criterion.verdict_schema), material)


def inert_transcript(messages: Sequence[Message]) -> str:
    return transcript_of([{"role": message["role"], "content": inert(text_of(message))} for message in messages])


def target_text(target: Any) -> str:
    return "" if target is None else inert(as_text(target))


def inert(text: str) -> str:
    """The text, with a space in each marker that could start a turn."""
    return _TURN_MARKER.sub(r"\g<0> ", text)


@lru_cache(maxsize=8)  # a reply is read once to check its form, and again for its verdict
def _letters(text: str) -> str:
    """What stays the same when a quotation changes spaces, quotes, escapes or case."""
    unescaped = re.sub(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])", lambda match: chr(int(match[1] or "20", 16)), text)
    return "".join(_LETTERS.findall(unescaped.casefold()))


def _split_at_last_object(text: str) -> tuple[str, str, Sequence[tuple[str, Any]]]:
    """The words before the JSON object that ends the text, the object as written, and its members. It may be fenced."""
    text = text.strip().removeprefix("```json").strip("`").strip()
    if text.endswith("}"):
        later = _OBJECT_START.finditer(text, max(1, len(text) - _MOST_SEARCHED))
        first = [0] if text.startswith("{") else []
        for start in [*first, *(match.start() for match in later)]:
            with suppress(ValueError, RecursionError):
                return text[:start], text[start:], _DECODER.decode(text[start:])
    return text, "", ()
