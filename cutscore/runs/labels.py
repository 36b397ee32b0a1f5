"""The judge's verdicts that people are asked to check, and the labels that they give."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cutscore.core.errors import InputError
from cutscore.core.escaping import as_text
from cutscore.core.messages import text_of, transcript_of
from cutscore.runs.codec import digest
from cutscore.runs.older_releases import in_likely_order
from cutscore.runs.records import CaseKey, PlannedExample
from cutscore.runs.run import Run
from cutscore.runs.visible import visible_context, visible_messages


class Item(NamedTuple):
    """A row of the sheet, as people get it."""

    key: str
    """A digest of all that the row shows, then `s` and the seed of the draw."""
    benchmark: str
    id: str
    criterion: str
    question: str
    prompt: str
    context: str
    response: str
    target: str
    label: str = ""


class Mark(NamedTuple):
    """A row as they leave it."""

    place: str
    key: str
    label: bool | int | None
    """A yes or a no, or a number."""


@dataclass(frozen=True, slots=True)
class Label:
    """What the judge and people each said of one criterion of one case."""

    place: str
    """In the sheet."""
    case: CaseKey
    criterion: str
    judge: bool | int
    """Yes or no, or the number on a scale."""
    people: bool | int | None
    """None where they skipped the row."""


def shuffled_cases(run: Run, seed: int) -> list[tuple[CaseKey, PlannedExample]]:
    """One rollout of each judged example, in a random order."""
    rollouts = defaultdict(list)
    for case in _judged(run):
        rollouts[case[0].benchmark, case[0].id].append(case)
    order = sorted(rollouts, key=lambda example: _rank(seed, *example))
    return [min(rollouts[example], key=lambda case: digest([seed, *case[0]])) for example in order]


def items_of(run: Run, case: CaseKey, example: PlannedExample, seed: int) -> Iterator[Item]:
    """The sheet's rows for one case: one for each criterion that people can label."""
    transcript = run.transcript(case)
    assert transcript.response
    messages = visible_messages(transcript.response)
    response = transcript_of(messages) if len(messages) > 1 else text_of(messages[0]).strip()
    context, scales = visible_context(transcript.response), run.plan.benchmarks[case.benchmark].scales
    for criterion, question in example.criteria.items():
        if scale := scales.get(criterion):
            question += f" (Give a whole number from {scale[0]}, the worst, to {scale[1]}, the best.)"
        shown = [transcript.prompt, criterion, question, response]
        if context:
            shown.append(context)
        yield Item(
            # The letter keeps a spreadsheet from reading it as a number.
            key=f"k{digest([*case, example.digest, *shown])}s{seed}",
            benchmark=case.benchmark,
            id=case.id,
            criterion=criterion,
            question=question,
            prompt=transcript.prompt,
            context=context,
            response=response,
            target="" if transcript.target is None else as_text(transcript.target),
        )


def labels_of(run: Run, marks: Sequence[Mark]) -> list[Label]:
    """The rows that count: for each criterion, all that were drawn up to the last that people filled.

    The order is the draw's and not the sheet's, so that sorting or deleting rows cannot hide what was skipped.
    """
    known = {
        _split(item.key)[0]: (case, item.criterion)
        for case, example in _judged(run)
        for item in items_of(run, case, example, 0)
    }
    filled = [mark for mark in marks if mark.label is not None]
    if strangers := [mark for mark in filled if _split(mark.key)[0] not in known]:
        raise InputError(
            f"--eval-labels: {len(strangers):,} of its {len(filled):,} rows in use are about no judged response of "
            f"{run.path}, first {strangers[0].place}. A label holds only for the same prompt, context, target, "
            "question and response. Give the run that the sheet was drawn from, or draw a new sheet with "
            "`cutscore label`."
        )
    draws: defaultdict[int | None, list[Label]] = defaultdict(list)  # several, where sheets were joined
    for mark in marks:
        content, seed = _split(mark.key)
        if content in known:
            draws[seed].append(_label(run, mark.place, *known[content], mark.label))
    labels: dict[tuple[CaseKey, str], Label] = {}
    for seed, rows in draws.items():
        for label in _down_to_last_filled(_as_drawn(run, rows, seed)):
            first = labels.get((label.case, label.criterion))
            if first and len({first.people, label.people} - {None}) > 1:
                raise InputError(f"--eval-labels: {first.place} and {label.place} label one response differently")
            if not first or first.people is None:
                labels[label.case, label.criterion] = label
    return list(labels.values())


def _as_drawn(run: Run, rows: Sequence[Label], seed: int | None) -> list[Label]:
    """The rows of one draw in its order. Where its seed is known, a row that is missing is there as an empty one."""
    if seed is None:
        return in_likely_order(rows, lambda seed, row: _rank(seed, *row.case[:2]))
    held = {(*row.case[:2], row.criterion): row for row in rows}
    return [
        held.get((*case[:2], name)) or _label(run, f"the deleted row of {case}", case, name, None)
        for case, example in shuffled_cases(run, seed)
        for name in example.criteria
    ]


def _down_to_last_filled(rows: Sequence[Label]) -> list[Label]:
    last = {(row.case.benchmark, row.criterion): place for place, row in enumerate(rows) if row.people is not None}
    return [row for place, row in enumerate(rows) if place <= last.get((row.case.benchmark, row.criterion), -1)]


def _label(run: Run, place: str, case: CaseKey, criterion: str, people: bool | int | None) -> Label:
    verdict = run.results[case].metrics[criterion]
    if scale := run.plan.benchmarks[case.benchmark].scales.get(criterion):
        if people is None or (not isinstance(people, bool) and scale[0] <= people <= scale[1]):
            return Label(place, case, criterion, int(verdict), people)
        wanted = f"a whole number from {scale[0]} to {scale[1]}"
    elif people in (None, 0, 1):
        return Label(place, case, criterion, bool(verdict), None if people is None else bool(people))
    else:
        wanted = "yes or no"
    written = ("yes" if people else "no") if isinstance(people, bool) else str(people)
    raise InputError(
        f"--eval-labels: {place} has the label {written!r}; for {criterion} write {wanted}, or leave it empty"
    )


def _rank(seed: int, benchmark: str, id_: str) -> str:
    return digest([seed, benchmark, id_])


def _split(key: str) -> tuple[str, int | None]:
    """The key without its seed, and the seed."""
    match = re.fullmatch(r"(k\w+)s(-?[0-9]{1,100})", key)
    return (match[1], int(match[2])) if match else (key, None)


def _judged(run: Run) -> Iterator[tuple[CaseKey, PlannedExample]]:
    """Each case that people can label, and its example with only the criteria that they can."""
    for name, benchmark in run.plan.benchmarks.items():
        examples = {
            example.id: replace(example, criteria=criteria)
            for example in benchmark.examples
            if (criteria := {key: text for key, text in example.criteria.items() if key not in benchmark.versus})
        }
        for result in run.results_of(name):
            if result.error is None and result.id in examples:
                yield result.key, examples[result.id]
