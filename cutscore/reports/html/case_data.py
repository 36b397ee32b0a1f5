"""The cases of `report.html`, as JSON for its script to show a page at a time."""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Any

from cutscore.core.escaping import printable
from cutscore.reports.causes import error_text
from cutscore.reports.diff import LONG, telling_difference
from cutscore.reports.html.page import link_name
from cutscore.reports.ranking import RankedCase
from cutscore.reports.texts import CaseTexts, texts_of
from cutscore.reports.turns import turns_of
from cutscore.reports.wording import as_text, clipped, effort, number
from cutscore.runs.records import CaseKey, Result
from cutscore.runs.run import Run
from cutscore.verdict.figures import unstable_ids
from cutscore.verdict.serving import answers_differ
from cutscore.verdict.summary import Summary

_MOST_CASES = 5000
_TEXT_LIMIT = 12_000
_CONVERSATION_LIMIT = 60_000
_PICTURES_SHARE = 0.6

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def case_data(
    summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[RankedCase], budget: int
) -> Iterator[str]:
    """As many cases as fit in `budget` bytes, the worst of each benchmark first."""
    pictures = _Pictures(run, int(budget * _PICTURES_SHARE))
    criteria = {
        (name, example.id): example.criteria
        for name, each in run.plan.benchmarks.items()
        for example in each.examples
        if example.criteria
    }
    disputed = {(CaseKey(each.benchmark, each.id, each.rollout), each.criterion) for each in summary.disagreements}
    if wanted := {key for key, _ in disputed}:  # many of these have full marks, and would be the first left out
        ranked = sorted(ranked, key=lambda case: case.result.key not in wanted)
    unstable = {(name, id_) for name in run.plan.benchmarks for id_ in unstable_ids(run.results_of(name))}
    chosen = []
    for case in ranked[:_MOST_CASES]:
        texts = texts_of(run, key := case.result.key)
        transcript, record = texts.transcript, _record(case, texts, run, baseline)
        record["outcomes"] += ["unstable"] * (key[:2] in unstable)
        if transcript.response and "judgements" in record:
            for name, judgement in zip(transcript.response.judgements, record["judgements"], strict=True):
                judgement["question"] = _text(criteria.get(key[:2], {}).get(name, ""))
                judgement["disputed"] = (key, name) in disputed
            record["outcomes"] += ["disputed"] * (key in wanted)
        if transcript.pictures:
            record["pictures"] = pictures.add(transcript.pictures, budget)
        # Without "<", no text can end the script element or open a comment in it.
        encoded = _encode(record).replace("<", r"\u003c")
        budget -= len(encoded.encode()) + 1
        if budget < pictures.size:
            break
        chosen.append((case.rank, encoded))
    yield '{"cases":['
    for place, (_, encoded) in enumerate(sorted(chosen, key=lambda pair: pair[0])):
        yield f",{encoded}" if place else encoded
    yield f'],"pictures":{_encode(pictures.encoded)}}}'


class _Pictures:
    """Thumbnails, each held once however many cases show it."""

    def __init__(self, run: Run, most: int) -> None:
        self.encoded: list[str] = []
        self.size = 0
        self._run = run
        self._most = most
        self._places: dict[str, int | None] = {}

    def add(self, names: Sequence[str], budget: int) -> list[int | None]:
        """The place of each in `encoded`, or None for one that is missing or does not fit."""
        for name in names:
            if name not in self._places:
                text = base64.b64encode(self._run.picture(name) or b"").decode()
                self._places[name] = None
                if text and self.size + len(text) + 3 <= min(self._most, budget):
                    self._places[name] = len(self.encoded)
                    self.encoded.append(text)
                    self.size += len(text) + 3
        return [self._places[name] for name in names]


def _record(case: RankedCase, texts: CaseTexts, run: Run, baseline: Run | None) -> dict[str, Any]:
    result, transcript = case.result, texts.transcript
    record = {
        "benchmark": link_name(result.benchmark),
        "id": link_name(result.id),
        "tags": [link_name(f"{tag}={value}") for tag, value in transcript.tags.items()],
        "outcomes": _outcomes(case),
        "prompt": _text(transcript.prompt),
        **_attempt(result, texts),
    }
    if texts.prompt_title != "Prompt":
        record["promptTitle"] = texts.prompt_title
    if transcript.target is not None:
        record["target"] = _text(transcript.target)
    if run.plan.rollouts > 1:
        record["rollout"] = result.rollout
    if result.labels:
        record["labels"] = [[link_name(true), link_name(answer or "")] for true, answer in dict.fromkeys(result.labels)]
    comparable = not run.plan.benchmarks[result.benchmark].classes
    if comparable and (pieces := _difference(transcript.target, transcript.answer)):
        record["diff"] = pieces
    if case.change is not None:
        record["change"] = number(case.change, signed=True)
    if baseline and case.before:
        texts_before = texts_of(baseline, case.before.key)
        before, earlier = texts_before.transcript, _attempt(case.before, texts_before)
        record["before"] = earlier
        if "response" in earlier and earlier["response"] == record.get("response"):
            earlier["response"] = True
        if before.prompt != transcript.prompt and before.response and transcript.response:
            record["promptDiff"] = _difference(before.prompt, transcript.prompt) or None
        if result.reward is not None and answers_differ(transcript, before):
            record["outcomes"].append("changed")
            # Short answers are compared at a glance.
            if len(record.get("response", "")) > LONG and (pieces := _difference(before.answer, transcript.answer)):
                record["shift"] = pieces
    return record


def _attempt(result: Result, case_texts: CaseTexts) -> dict[str, Any]:
    """One run's side of a case."""
    transcript = case_texts.transcript
    response, answer = transcript.response, transcript.answer
    texts = {
        "response": response and response.text,
        "reasoning": response and response.reasoning,
        "reason": transcript.reason,
        "output": transcript.output.rstrip() or None,
        "context": "\n\n".join(case_texts.context) or None,
        "failure": None if result.failed_assert else transcript.failure,
        "warning": result.warning,
        "error": result.error and error_text(result),
    }
    record: dict[str, Any] = {name: _text(text) for name, text in texts.items() if text is not None}
    record["metrics"] = [[link_name(metric), number(value)] for metric, value in result.metrics.items()]
    record["effort"] = effort(result)
    if result.reward is not None:
        record["reward"] = number(result.reward)
    if answer is not None and answer == transcript.target:
        record["exact"] = True
    elif answer is not None and not (response and as_text(answer) == response.text.strip()):
        record["answer"] = _text(answer)
    if response and (turns := turns_of(response)):
        limit = max(_CONVERSATION_LIMIT // len(turns), 200)
        record["turns"] = [[link_name(role), printable(clipped(text, limit))] for role, text in turns]
    if response and response.judgements:
        record["judgements"] = [
            {"name": link_name(name), "passed": each.passed, "reason": _text(each.reason)}
            for name, each in response.judgements.items()
        ]
    return record


def _difference(old: Any, new: Any) -> list[tuple[str, str]]:
    return [(kind, printable(text)) for kind, text in telling_difference(old, new)]


def _outcomes(case: RankedCase) -> list[str]:
    result = case.result
    outcomes = {
        "error": result.reward is None,
        "regressed": case.is_worse,
        "improved": case.is_better,
        "failed": result.failed,
        "unparsed": result.unparsed,
        "truncated": result.truncated,
        "imperfect": case.imperfect,
        "perfect": result.reward is not None and not case.imperfect,
    }
    return [outcome for outcome, holds in outcomes.items() if holds]


def _text(value: Any) -> str:
    return printable(clipped(as_text(value), _TEXT_LIMIT))
