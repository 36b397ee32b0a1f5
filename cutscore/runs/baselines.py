"""A baseline under today's scoring, and the copy of it that a run keeps.

`baseline.jsonl` has the baseline's plan on its first line, and then its results for the examples of the run.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.types import Response, Score
from cutscore.runs.codec import decode
from cutscore.runs.lines import LineFile, encode_line
from cutscore.runs.matching import paired_ids
from cutscore.runs.recording import write_whole
from cutscore.runs.records import SCORING, CaseKey, Plan, result_line, score_fields
from cutscore.runs.run import BASELINE_FILE, RESULTS_FILE, Run

Scorer = Callable[[Sequence[tuple[CaseKey, Response]]], Sequence[Score]]
"""Scores the responses of cases, wherever the benchmarks' code is."""


def digest_of(baseline: Run) -> str:
    """The same for any copy of the folder, whatever git did to its line ends."""
    digest = hashlib.sha256()
    with (baseline.path / RESULTS_FILE).open("rb") as file:
        for line in file:
            digest.update(line.strip())
    return digest.hexdigest()[:16]


def rescore(baseline: Run, plan: Plan, score: Scorer) -> str | None:
    """Bring the baseline's scores up to the plan's revision, in memory. Says so if it did."""
    if baseline.plan.scoring >= plan.scoring:
        return None
    keys = [key for key in _paired_cases(baseline, plan) if baseline.results[key].error is None]
    try:
        scores = score([(key, baseline.transcript(key).response or Response(text="")) for key in keys])
    except InputError as error:
        raise InputError(f"{baseline.path} must be scored again, but {error}. {_refresh(baseline)}") from None
    moved = 0
    for key, new in zip(keys, scores, strict=True):
        moved += new.reward != baseline.results[key].reward
        baseline.amend(replace(baseline.results[key], **score_fields(new)), new.answer)
    baseline.plan = replace(baseline.plan, scoring=plan.scoring)
    return (
        f"the baseline predates corrections to cutscore's scoring, so its {len(keys):,} responses were scored again, "
        f"and the reward of {moved:,} changed"
    )


def check_revision(baseline: Run, plan: Plan) -> None:
    if baseline.plan.scoring < plan.scoring:
        raise InputError(f"{baseline.path} predates corrections to cutscore's scoring. {_refresh(baseline)}")
    if baseline.plan.scoring > plan.scoring:
        advice = "Upgrade cutscore" if baseline.plan.scoring > SCORING else "Score the run again with --eval-responses"
        raise InputError(f"{baseline.path} was scored with corrections that this run lacks. {advice}.")


def save_copy(baseline: Run, plan: Plan, folder: Path) -> None:
    def lines() -> Iterator[bytes]:
        kept = {name: each for name, each in baseline.plan.benchmarks.items() if name in plan.benchmarks}
        others = {name: replace(each, examples=()) for name, each in baseline.plan.benchmarks.items()}
        yield encode_line(replace(baseline.plan, benchmarks=others | kept))
        for key, result in baseline.results.items():
            if key.id in ids.get(key.benchmark, ()):
                yield result_line(result, baseline.transcript(key))

    ids = {name: {example.id for example in each.examples} for name, each in plan.benchmarks.items()}
    write_whole(folder / BASELINE_FILE, lines())


def open_copy(run: Run) -> Run | None:
    """None if the run had no baseline, or its folder was kept without the copy."""
    if not (run.plan.baseline and (file := run.path / BASELINE_FILE).exists()):
        return None
    lines = LineFile(file)
    scanned = lines.scan()
    first = next((value for _, _, value in scanned), None)
    copy = Run(file, decode(Plan, first, f"{file}, line 1"), lines)
    copy.read_results(scanned)
    return copy


def _paired_cases(baseline: Run, plan: Plan) -> Iterator[CaseKey]:
    for name, benchmark in plan.benchmarks.items():
        if (earlier := baseline.plan.benchmarks.get(name)) and earlier.signature == benchmark.signature:
            ids = paired_ids(plan, baseline.plan, name)
            yield from (result.key for result in baseline.results_of(name) if result.id in ids)


def _refresh(baseline: Run) -> str:
    return (
        f"Refresh it, with no requests, by running its benchmarks with --eval-responses={baseline.path} "
        "--eval-out=NEW_BASELINE."
    )
