"""The examples of a page, as JSON for its script to show a few at a time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from cutscore.core.escaping import as_text, printable
from cutscore.reports.causes import error_text
from cutscore.reports.diff import LONG, telling_difference
from cutscore.reports.examples import Example
from cutscore.reports.html.page import link_name
from cutscore.reports.html.pictures import Pictures
from cutscore.reports.judging import answer_to, verdict_on
from cutscore.reports.texts import CaseTexts, repetition, texts_of
from cutscore.reports.turns import Turn, turns_of, turns_of_calls
from cutscore.reports.wording import clipped, effort, number
from cutscore.runs.records import CaseKey, Result
from cutscore.runs.run import Run
from cutscore.verdict.figures import unstable_ids
from cutscore.verdict.serving import answers_differ
from cutscore.verdict.summary import Disagreement

_MOST_BYTES = 9_500_000
_MOST_EXAMPLES = 5000
_TRIES_LIMIT = 2_000_000
_TEXT_LIMIT = 12_000
_CONVERSATION_LIMIT = 500_000
_PICTURES_SHARE = 0.6
_CASES_GO_HERE = '<script type="application/json" id="case-data">'

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class CaseList(NamedTuple):
    """A run's examples, the worst first, and the run that they stand beside."""

    run: Run
    baseline: Run | None
    ranked: Sequence[Example]
    disagreements: Sequence[Disagreement] = ()
    labels: Mapping[str, Any] = {}
    """Added to each example. A comparison names its two runs here."""


def with_cases(page: str, lists: Sequence[CaseList], *, in_run_folder: bool) -> Iterator[str]:
    """The page with as many examples as fit, in pieces, since joining them would hold several copies of it."""
    head, opening, tail = page.partition(_CASES_GO_HERE)
    yield head + opening + '{"cases":['
    room = _MOST_BYTES - len(page.encode())
    pictures = Pictures(int(room * _PICTURES_SHARE), may_link=in_run_folder)
    chosen: list[tuple[int, Any, int, str]] = []
    for order, (example, record) in islice(_in_turns(lists), _MOST_EXAMPLES):
        if "pictures" in record:
            record["pictures"] = pictures.add(lists[order].run, record["pictures"], room)
        # Without "<", no text can end the script element or open a comment in it.
        encoded = _encode(record).replace("<", r"\u003c")
        room -= len(encoded.encode()) + 1
        if room < pictures.size:
            break
        chosen.append((order, example.rank, len(chosen), encoded))
    for place, (*_, encoded) in enumerate(sorted(chosen)):
        yield f",{encoded}" if place else encoded
    yield f'],"pictures":{_encode(pictures.encoded)}}}'
    yield tail


def _in_turns(lists: Sequence[CaseList]) -> Iterator[tuple[int, tuple[Example, dict[str, Any]]]]:
    """One record of each list in turn, with the list's index, so that a page which is cut has the worst of each."""
    for turn in zip_longest(*map(_records, lists)):
        yield from ((order, each) for order, each in enumerate(turn) if each)


def _records(cases: CaseList) -> Iterator[tuple[Example, dict[str, Any]]]:
    """Each example and its record. Those on which people and the judge disagree come first, whatever their reward."""
    people = {(CaseKey(each.benchmark, each.id, each.rollout), each.criterion): each for each in cases.disagreements}
    disputed = {key[:2] for key, _ in people}
    for example in sorted(cases.ranked, key=lambda each: (each.planned.name, each.id) not in disputed):
        record = _record(example, cases.run, cases.baseline)
        if unstable_ids(example.tries):
            record["outcomes"].append("unstable")
        if (example.planned.name, example.id) in disputed:
            record["outcomes"].append("disagree")
        for result, attempt in zip(example.tries, record["tries"], strict=False):
            for judgement in attempt.get("judgements", ()):
                name = judgement["name"]
                judgement["question"] = _text(example.entry.criteria.get(name, ""))
                if label := people.get((result.key, name)):
                    judgement["people"] = answer_to(example.planned, name, label.people)
        yield example, {**record, **cases.labels}


def _record(example: Example, run: Run, baseline: Run | None) -> dict[str, Any]:
    """An example. Its diffs are of its worst try, and of the baseline's best."""
    tries, (transcript, prompt_title, *_) = _side(example.tries, run)
    flags = {
        "failed": any(result.failed for result in example.tries),
        "no-answer": any(result.unparsed for result in example.tries),
        "truncated": any(result.truncated for result in example.tries),
    }
    record: dict[str, Any] = {
        "benchmark": link_name(example.planned.name),
        "id": link_name(example.id),
        "tags": [link_name(f"{tag}={value}") for tag, value in transcript.tags.items()],
        "outcomes": [*example.outcomes, *filter(flags.get, flags)],
        "scores": example.scores(),
        "prompt": _text(transcript.prompt),
        "tries": tries,
    }
    if prompt_title != "Prompt":
        record["promptTitle"] = prompt_title
    if transcript.target is not None:
        record["target"] = _text(transcript.target)
    if transcript.pictures:
        record["pictures"] = transcript.pictures
    if labels := dict.fromkeys(label for result in example.tries for label in result.labels):
        record["labels"] = [[link_name(true), link_name(answer or "")] for true, answer in labels]
    # Words say nothing about a class, or about an answer that a judge read for its meaning.
    by_word = not (example.planned.classes or "judgements" in tries[0])
    if by_word and (pieces := _difference(transcript.target, transcript.answer)):
        record["diff"] = pieces
    if baseline and example.before:
        record["before"], (before, *_) = _side(example.before, baseline)
        for earlier in record["before"]:
            if "response" in earlier and earlier["response"] == tries[0].get("response"):
                earlier["response"] = True
        if before.response and transcript.response and (pieces := _difference(before.prompt, transcript.prompt)):
            record["promptDiff"] = pieces
        if example.tries[0].reward is not None and answers_differ(transcript, before):
            record["outcomes"].append("changed")
            # Short answers are compared at a glance.
            is_long = len(tries[0].get("response", "")) > LONG
            if by_word and is_long and (pieces := _difference(before.answer, transcript.answer)):
                record["shift"] = pieces
    return record


def _side(results: Sequence[Result], run: Run) -> tuple[list[dict[str, Any]], CaseTexts]:
    """As many of one run's tries as leave room for other examples, and the texts of the first."""
    first = texts_of(run, results[0].key)
    tries, room = [_attempt(results[0], first, run)], _TRIES_LIMIT
    for result in results[1:]:
        if (room := room - len(str(tries[-1]))) < 0:
            tries[-1]["more"] = len(results) - len(tries)
            break
        tries.append(_attempt(result, texts_of(run, result.key), run))
    return tries, first


def _attempt(result: Result, case_texts: CaseTexts, run: Run) -> dict[str, Any]:
    """One try."""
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
    if run.plan.rollouts > 1:
        record["rollout"] = result.rollout
    if result.rechecks:
        record["rechecks"] = result.rechecks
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
    if transcript.calls:
        _add_turns(record, "calls", turns_of_calls(transcript.calls))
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


def _text(value: Any) -> str:
    return printable(clipped(as_text(value), _TEXT_LIMIT))
