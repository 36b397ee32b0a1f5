"""The judge's verdicts that people are asked to check, and the labels that they give."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cutscore.core.errors import InputError
from cutscore.core.messages import text_of, transcript_of
from cutscore.runs.codec import digest
from cutscore.runs.records import CaseKey, PlannedExample
from cutscore.runs.run import Run
from cutscore.runs.visible import visible_messages


class Item(NamedTuple):
    """A row of the sheet, as people get it."""

    key: str
    benchmark: str
    id: str
    criterion: str
    question: str
    prompt: str
    response: str
    target: str
    label: str = ""


class Mark(NamedTuple):
    """A row as they leave it."""

    place: str
    key: str
    label: bool | None


@dataclass(frozen=True, slots=True)
class Label:
    place: str
    """In the sheet."""
    case: CaseKey
    criterion: str
    judge: bool
    people: bool | None
    """None where they skipped the row."""


def shuffled_cases(run: Run, seed: int) -> list[tuple[CaseKey, PlannedExample]]:
    """One rollout of each judged example, in a random order."""
    rollouts = defaultdict(list)
    for case in _judged(run):
        rollouts[case[0].benchmark, case[0].id].append(case)
    order = sorted(rollouts, key=lambda example: digest([seed, *example]))
    return [min(rollouts[example], key=lambda case: digest([seed, *case[0]])) for example in order]


def items_of(run: Run, case: CaseKey, example: PlannedExample) -> Iterator[Item]:
    transcript = run.transcript(case)
    assert transcript.response
    messages = visible_messages(transcript.response)
    response = transcript_of(messages) if len(messages) > 1 else text_of(messages[0]).strip()
    target = "" if transcript.target is None else transcript.target
    for criterion, question in example.criteria.items():
        yield Item(
            # The letter keeps a spreadsheet from reading it as a number.
            key="k" + digest([*case, example.digest, transcript.prompt, criterion, question, response]),
            benchmark=case.benchmark,
            id=case.id,
            criterion=criterion,
            question=question,
            prompt=transcript.prompt,
            response=response,
            target=target if isinstance(target, str) else json.dumps(target, ensure_ascii=False),
        )


def labels_of(run: Run, marks: Sequence[Mark]) -> list[Label]:
    known = {
        item.key: (case, item.criterion) for case, example in _judged(run) for item in items_of(run, case, example)
    }
    if strangers := [mark for mark in marks if mark.key not in known]:
        raise InputError(
            f"--eval-labels: {len(strangers):,} of its {len(marks):,} rows in use are about no judged response of "
            f"{run.path}, first {strangers[0].place}. A label holds only for the same prompt, target, question and "
            "response. Give the run that the sheet was drawn from, or draw a new sheet with `cutscore label`."
        )
    rows = ((mark, *known[mark.key]) for mark in marks)
    return [
        Label(mark.place, case, name, bool(run.results[case].metrics[name]), mark.label) for mark, case, name in rows
    ]


def _judged(run: Run) -> Iterator[tuple[CaseKey, PlannedExample]]:
    for name, benchmark in run.plan.benchmarks.items():
        examples = {example.id: example for example in benchmark.examples if example.criteria}
        for result in run.results_of(name):
            if result.error is None and result.id in examples:
                yield result.key, examples[result.id]
