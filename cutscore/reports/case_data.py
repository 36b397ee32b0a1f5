"""The cases of `report.html`, as JSON for its script to show a page at a time."""

import base64
import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from cutscore.core.escaping import one_line, printable
from cutscore.core.grading import TOLERANCE
from cutscore.reports.causes import error_text
from cutscore.reports.diff import character_diff
from cutscore.reports.ranking import RankedCase, ranked_cases
from cutscore.reports.wording import NAME_LIMIT, as_text, clipped, number
from cutscore.runs.records import Transcript
from cutscore.runs.run import Run

_MOST_CASES = 5000
_TEXT_LIMIT = 12_000
_PICTURES_SHARE = 0.6

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def case_data(run: Run, baseline: Run | None, budget: int) -> str:
    """As many cases as fit in `budget` bytes, the worst of each benchmark first."""
    pictures = _Pictures(run, int(budget * _PICTURES_SHARE))
    chosen = []
    for case in islice(ranked_cases(run, baseline), _MOST_CASES):
        transcript = run.transcript(case.result.key)
        record = _record(case, transcript, run, baseline)
        if transcript.pictures:
            record["pictures"] = pictures.add(transcript.pictures, budget)
        # Without "<", no text can end the script element or open a comment in it.
        encoded = _encode(record).replace("<", r"\u003c")
        budget -= len(encoded.encode()) + 1
        if budget < pictures.size:
            break
        chosen.append((case.rank, encoded))
    cases = ",".join(encoded for _, encoded in sorted(chosen, key=lambda pair: pair[0]))
    return f'{{"cases":[{cases}],"pictures":{_encode(pictures.encoded)}}}'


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


def _record(case: RankedCase, transcript: Transcript, run: Run, baseline: Run | None) -> dict[str, Any]:
    result, target, answer = case.result, transcript.target, transcript.answer
    record: dict[str, Any] = {
        "benchmark": _name(result.benchmark),
        "id": _text(result.id),
        "tags": [_name(f"{tag}={value}") for tag, value in transcript.tags.items()],
        "outcomes": _outcomes(case),
        "metrics": [f"{_name(metric)} {number(value)}" for metric, value in result.metrics.items()],
        "prompt": _text(transcript.prompt),
        "target": _text(target),
    }
    if run.plan.rollouts > 1:
        record["rollout"] = result.rollout
    if result.reward is not None:
        record["reward"] = number(result.reward)
    if result.usage:
        record["tokens"] = [result.usage.prompt_tokens, result.usage.completion_tokens]
    response = transcript.response
    texts = {
        "response": response and response.text,
        "reasoning": response and response.reasoning,
        "failure": transcript.failure,
        "warning": result.warning,
        "error": result.error and error_text(result),
    }
    record |= {name: _text(text) for name, text in texts.items() if text is not None}
    if answer is not None and answer == target:
        record["exact"] = True
    elif answer is not None:
        record["answer"] = _text(answer)
        if isinstance(target, str) and isinstance(answer, str) and not run.plan.benchmarks[result.benchmark].classes:
            changes, whole = character_diff(target, answer)
            record["diff"] = {"changes": [list(map(printable, change)) for change in changes], "whole": whole}
    if case.change is not None:
        record["change"] = number(case.change, signed=True)
    if baseline and case.before:
        record["baseline"] = _earlier(baseline.transcript(case.before.key), case.before.reward or 0.0, transcript)
    return record


def _earlier(before: Transcript, reward: float, now: Transcript) -> dict[str, Any]:
    record: dict[str, Any] = {"reward": number(reward)}
    if before.answer is None:
        record["response"] = _text(before.response.text if before.response else "")
    elif before.answer in (now.answer, now.target):
        record["equals"] = "this answer" if before.answer == now.answer else "the target"
    else:
        record["answer"] = _text(before.answer)
    return record


def _outcomes(case: RankedCase) -> list[str]:
    result = case.result
    outcomes = {
        "error": result.reward is None,
        "regressed": case.regressed,
        "improved": case.change is not None and case.change > TOLERANCE,
        "failed": result.failed,
        "unparsed": result.unparsed,
        "truncated": result.truncated,
        "imperfect": case.imperfect,
        "perfect": result.reward is not None and not case.imperfect,
    }
    return [outcome for outcome, holds in outcomes.items() if holds]


@lru_cache(maxsize=256)
def _name(text: str) -> str:
    return one_line(text, NAME_LIMIT)


def _text(value: Any) -> str:
    return printable(clipped(as_text(value), _TEXT_LIMIT))
