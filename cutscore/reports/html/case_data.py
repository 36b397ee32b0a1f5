"""The cases of a page, as JSON for its script to show a few at a time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cutscore.core.escaping import printable
from cutscore.reports.causes import error_text
from cutscore.reports.conversations import conversation_of
from cutscore.reports.diff import LONG, telling_difference
from cutscore.reports.html.page import link_name
from cutscore.reports.html.pictures import Pictures
from cutscore.reports.judging import answer_to, verdict_on
from cutscore.reports.ranking import RankedCase
from cutscore.reports.texts import CaseTexts, repetition, texts_of
from cutscore.reports.turns import Turn, turns_of
from cutscore.reports.wording import as_text, clipped, effort, number
from cutscore.runs.records import CaseKey, Result
from cutscore.runs.run import Run
from cutscore.verdict.figures import unstable_ids
from cutscore.verdict.serving import answers_differ
from cutscore.verdict.summary import Disagreement

_MOST_BYTES = 9_500_000
_MOST_CASES = 5000
_TEXT_LIMIT = 12_000
_CONVERSATION_LIMIT = 500_000
_PICTURES_SHARE = 0.6
_CASES_GO_HERE = '<script type="application/json" id="case-data">'

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class CaseList(NamedTuple):
    """A run's cases, the worst first, and the run that they stand beside."""

    run: Run
    baseline: Run | None
    ranked: Sequence[RankedCase]
    disagreements: Sequence[Disagreement] = ()
    labels: Mapping[str, Any] = {}
    """Added to each case. A comparison names its two runs here."""


def with_cases(page: str, lists: Sequence[CaseList], *, in_run_folder: bool) -> Iterator[str]:
    """The page with as many cases as fit, in pieces, since joining them would hold several copies of it."""
    head, opening, tail = page.partition(_CASES_GO_HERE)
    yield head + opening + '{"cases":['
    room, places, comma = _MOST_BYTES - len(page.encode()), _MOST_CASES, ""
    pictures = Pictures(int(room * _PICTURES_SHARE), may_link=in_run_folder)
    # Each list has an equal share of what the shorter ones have left.
    for done, cases in enumerate(sorted(lists, key=lambda cases: len(cases.ranked))):
        sharers, chosen = len(lists) - done, []
        floor = room - (room - pictures.size) // sharers - pictures.size
        for case, record in _records(cases, places // sharers):
            if "pictures" in record:
                record["pictures"] = pictures.add(cases.run, record["pictures"], room - floor)
            # Without "<", no text can end the script element or open a comment in it.
            encoded = _encode(record).replace("<", r"\u003c")
            if room - (size := len(encoded.encode()) + 1) - pictures.size < floor:
                break
            room, places = room - size, places - 1
            chosen.append((case.rank, encoded))
        for _, encoded in sorted(chosen, key=lambda pair: pair[0]):
            yield comma + encoded
            comma = ","
    yield f'],"pictures":{_encode(pictures.encoded)}}}'
    yield tail


def _records(cases: CaseList, most: int) -> Iterator[tuple[RankedCase, dict[str, Any]]]:
    run, ranked = cases.run, cases.ranked
    criteria = {
        (name, example.id): example.criteria
        for name, each in run.plan.benchmarks.items()
        for example in each.examples
        if example.criteria
    }
    people = {(CaseKey(each.benchmark, each.id, each.rollout), each.criterion): each for each in cases.disagreements}
    if wanted := {key for key, _ in people}:  # many of these have the top reward, and would be the first left out
        ranked = sorted(ranked, key=lambda case: case.result.key not in wanted)
    unstable = {(name, id_) for name in run.plan.benchmarks for id_ in unstable_ids(run.results_of(name))}
    for case in ranked[:most]:
        texts = texts_of(run, key := case.result.key)
        transcript, record = texts.transcript, _record(case, texts, run, cases.baseline)
        if key[:2] in unstable:
            record["outcomes"].append("unstable")
        if key in wanted:
            record["outcomes"].append("disagree")
        if transcript.response and "judgements" in record:
            for name, judgement in zip(transcript.response.judgements, record["judgements"], strict=True):
                judgement["question"] = _text(criteria.get(key[:2], {}).get(name, ""))
                if label := people.get((key, name)):
                    judgement["people"] = answer_to(run.plan.benchmarks[key.benchmark], name, label.people)
        if transcript.pictures:
            record["pictures"] = transcript.pictures
        record.update(cases.labels)
        yield case, record


def _record(case: RankedCase, texts: CaseTexts, run: Run, baseline: Run | None) -> dict[str, Any]:
    result, transcript = case.result, texts.transcript
    record = {
        "benchmark": link_name(result.benchmark),
        "id": link_name(result.id),
        "tags": [link_name(f"{tag}={value}") for tag, value in transcript.tags.items()],
        "outcomes": _outcomes(case),
        "prompt": _text(transcript.prompt),
        **_attempt(result, texts, run),
    }
    if texts.prompt_title != "Prompt":
        record["promptTitle"] = texts.prompt_title
    if transcript.target is not None:
        record["target"] = _text(transcript.target)
    if run.plan.rollouts > 1:
        record["rollout"] = result.rollout
    if result.labels:
        record["labels"] = [[link_name(true), link_name(answer or "")] for true, answer in dict.fromkeys(result.labels)]
    # Letters say nothing about a class, or about an answer that a judge read for its meaning.
    by_letter = not (run.plan.benchmarks[result.benchmark].classes or "judgements" in record)
    if by_letter and (pieces := _difference(transcript.target, transcript.answer)):
        record["diff"] = pieces
    if case.change is not None:
        record["change"] = number(case.change, signed=True)
    if baseline and case.before:
        texts_before = texts_of(baseline, case.before.key)
        before, earlier = texts_before.transcript, _attempt(case.before, texts_before, baseline)
        record["before"] = earlier
        if "response" in earlier and earlier["response"] == record.get("response"):
            earlier["response"] = True
        if before.response and transcript.response and (pieces := _difference(before.prompt, transcript.prompt)):
            record["promptDiff"] = pieces
        if result.reward is not None and answers_differ(transcript, before):
            record["outcomes"].append("changed")
            # Short answers are compared at a glance.
            is_long = len(record.get("response", "")) > LONG
            if by_letter and is_long and (pieces := _difference(before.answer, transcript.answer)):
                record["shift"] = pieces
    return record


def _attempt(result: Result, case_texts: CaseTexts, run: Run) -> dict[str, Any]:
    """One run's side of a case."""
    transcript = case_texts.transcript
    response, answer = transcript.response, transcript.answer
    texts = {
        "response": response and response.text,
        "repeats": repetition(transcript) or None,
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
        # An ordinary test that recorded nothing would otherwise have an empty side.
        is_silent = run.plan.benchmarks[result.benchmark].is_ordinary_test and not (response or transcript.reason)
        if is_silent and not (result.failed or result.failed_assert):
            record["passed"] = True
    if answer is not None and answer == transcript.target:
        record["exact"] = True
    elif case_texts.read_as is not None:
        record["answer"] = _text(case_texts.read_as)
    if response and (turns := turns_of(response)):
        _add_turns(record, "turns", turns)
    if turns := conversation_of(run, result.key):
        _add_turns(record, "calls", turns)
    if response and response.judgements:
        record["judgements"] = []
        for name, each in response.judgements.items():
            said, tone = verdict_on(run.plan.benchmarks[result.benchmark], name, each)
            record["judgements"].append(
                {"name": link_name(name), "verdict": said, "tone": tone, "reason": _text(each.reason)}
            )
    return record


def _add_turns(record: dict[str, Any], name: str, turns: Sequence[Turn]) -> None:
    fits = sum(len(turn.text) for turn in turns) <= _CONVERSATION_LIMIT
    limit = _CONVERSATION_LIMIT if fits else max(_CONVERSATION_LIMIT // len(turns), 200)
    record[name] = [[each.kind, link_name(each.title), printable(clipped(each.text, limit))] for each in turns]
    called = (link_name(turn.name) for turn in turns if turn.kind == "call")
    record["tools"] = list(dict.fromkeys([*record.get("tools", ()), *called]))


def _difference(old: Any, new: Any) -> list[tuple[str, str]]:
    return [(kind, printable(text)) for kind, text in telling_difference(old, new)]


def _outcomes(case: RankedCase) -> list[str]:
    result = case.result
    outcomes = {
        "error": result.reward is None,
        "worse": case.is_worse,
        "better": case.is_better,
        "lost": case.lost,
        "failed": result.failed,
        "no-answer": result.unparsed,
        "truncated": result.truncated,
        "imperfect": case.imperfect,
        "perfect": result.reward is not None and not case.imperfect,
    }
    return [outcome for outcome, holds in outcomes.items() if holds]


def _text(value: Any) -> str:
    return printable(clipped(as_text(value), _TEXT_LIMIT))
