"""A baseline under today's scoring, and the copy of it that a run keeps.

`baseline.jsonl` has the baseline's plan on its first line, and then its results for the examples of the run.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from cutscore.core.errors import InputError
from cutscore.core.grading import TOLERANCE
from cutscore.core.types import Response, Score
from cutscore.runs.journal import is_masked
from cutscore.runs.lines import LineFile, encode_line
from cutscore.runs.matching import changed_scoring_rules, paired_examples
from cutscore.runs.older_releases import with_current_judgements
from cutscore.runs.recording import write_whole
from cutscore.runs.records import CaseKey, Plan, PlannedBenchmark, Result, result_line, score_fields
from cutscore.runs.run import BASELINE_FILE, Run, decode_plan

Scorer = Callable[[Sequence[tuple[CaseKey, Response]]], Sequence[Score]]
"""Scores the responses of cases, wherever the benchmarks' code is."""


class Rescored(NamedTuple):
    """A baseline under today's scoring."""

    run: Run
    moved_by_user: Mapping[str, str]
    """The benchmarks whose scores the user's own code has moved, each with the first that moved."""
    news: Sequence[str]
    """For the run's warnings, if cutscore's corrections moved a score."""


def rescored(baseline: Run, plan: Plan, score: Scorer, with_fixtures: Collection[str]) -> Rescored:
    """Score the baseline's responses again, where cutscore's scoring or the user's has changed since.

    A score may move only where the scorer is all ours. A change in the user's code may be the very regression that
    is sought, and a scorer that needs a fixture gives zeros without it.
    """
    if baseline.plan.scoring > plan.scoring:
        return Rescored(baseline, {}, ())
    results, texts, moved_by_user, corrected = [], {}, {}, 0
    for name in plan.benchmarks:
        outdated, responses = _outdated_cases(baseline, plan, name), {}
        if not outdated:
            continue
        for key in outdated:
            response = _response_to_score(baseline, key)
            if is_masked(response):  # it is not what was scored, so its score stands
                results.append(baseline.results[key])
            else:
                responses[key] = response
        try:
            scores = score(list(responses.items()))
        except InputError as error:
            moved_by_user[name] = str(error)
            continue
        for key, new in zip(responses, scores, strict=True):
            old, is_users = baseline.results[key], outdated[key]
            if (is_users or name in with_fixtures) and (move := _move(plan.benchmarks[name], old, new)):
                how = "without your fixtures" if name in with_fixtures else "by your code as it is now"
                moved_by_user.setdefault(name, f"{how}, {move}")
            corrected += new.reward != old.reward and name not in moved_by_user
            results.append(replace(old, **score_fields(new)))
            texts[key] = {"answer": new.answer, "response": responses[key]}
    if not results:
        return Rescored(baseline, moved_by_user, ())
    benchmarks = {name: _scored_as(plan, each) for name, each in baseline.plan.benchmarks.items()}
    run = baseline.with_plan(replace(baseline.plan, scoring=plan.scoring, benchmarks=benchmarks))
    news = (
        f"the baseline predates corrections to cutscore's scoring, so its {len(results):,} responses were scored "
        f"again, and the reward of {corrected:,} changed"
    )
    return Rescored(run.with_results(results, texts), moved_by_user, [news] if corrected else [])


def why_outdated(baseline: Run, plan: Plan, name: str) -> str | None:
    """Why the baseline's scores of that benchmark may not be those that the plan's scoring gives, if so."""
    if not _outdated_cases(baseline, plan, name):
        return None
    if baseline.plan.scoring < plan.scoring:
        return "it predates corrections to cutscore's scoring"
    return "it was scored by other code of yours, or from other cells"


def save_copy(baseline: Run, plan: Plan, folder: Path) -> None:
    """Keep the baseline's side of each pair in the run's own folder."""
    kept = {
        name: each if name in plan.benchmarks else replace(each, examples=())
        for name, each in baseline.plan.benchmarks.items()
    }
    own_plan = replace(baseline.plan, benchmarks=kept, failing_examples=baseline.failing_examples())
    examples = {(name, example.id) for name, each in plan.benchmarks.items() for example in each.examples}
    keys = (key for key in baseline.results if key[:2] in examples)
    lines = (result_line(baseline.results[key], baseline.transcript(key)) for key in keys)
    write_whole(folder / BASELINE_FILE, chain([encode_line(own_plan)], lines))


def open_copy(folder: Path, plan: Plan) -> Run | None:
    """The copy in a run's folder. None if the run had no baseline, or the folder was kept without the copy."""
    if not (plan.baseline and (file := folder / BASELINE_FILE).exists()):
        return None
    lines = LineFile(file)
    scanned = lines.scan()
    first = next((value for _, _, value in scanned), None)
    copy = Run(file, decode_plan(first, f"{file}, line 1"), lines)
    copy.read_results(scanned)
    copy.digest = plan.baseline  # it stands for the whole, of which it holds a part
    return copy


def _outdated_cases(baseline: Run, plan: Plan, name: str) -> dict[CaseKey, bool]:
    """The paired cases that may score otherwise today, each with whether its scorer is the user's."""
    benchmark, earlier = plan.benchmarks[name], baseline.plan.benchmarks.get(name)
    # An ordinary test scores itself, so its old results stand as they are.
    if not earlier or benchmark.is_ordinary_test or changed_scoring_rules(benchmark, earlier):
        return {}
    is_users = {
        now.id: bool(now.scorer_digest)
        for now, then in paired_examples(benchmark, earlier)
        if baseline.plan.scoring < plan.scoring or now.scorer_digest != then.scorer_digest
    }
    scored = (result for result in baseline.results_of(name) if result.error is None)
    return {result.key: is_users[result.id] for result in scored if result.id in is_users}


def _response_to_score(baseline: Run, key: CaseKey) -> Response:
    """The case's response, without its comparisons with an earlier baseline."""
    response = baseline.transcript(key).response or Response(text="")
    benchmark = baseline.plan.benchmarks[key.benchmark]
    judgements = {name: each for name, each in response.judgements.items() if name not in benchmark.versus}
    return with_current_judgements(replace(response, judgements=judgements), benchmark)


def _move(benchmark: PlannedBenchmark, old: Result, new: Score) -> str | None:
    """Says which of a case's old scores today's scorer does not give. A metric that came or went is no move."""
    now = {"reward": new.reward, **new.metrics}
    for name, before in {"reward": old.reward or 0.0, **old.metrics}.items():
        is_kept = name in benchmark.metrics and name not in benchmark.criteria  # which the judge decides
        if is_kept and not abs(before - now.get(name, math.nan)) <= TOLERANCE:
            return f"the {name} of {old.key} was {before:g}, and is {format(now[name], 'g') if name in now else 'gone'}"
    if [*map(tuple, old.labels)] != [*new.labels] or any(new.counts.get(key) != n for key, n in old.counts.items()):
        return f"{old.key} has other labels or counts"
    return None


def _scored_as(plan: Plan, earlier: PlannedBenchmark) -> PlannedBenchmark:
    """The baseline's benchmark, marked as scored by the plan's code."""
    benchmark = plan.benchmarks.get(earlier.name)
    if not benchmark or changed_scoring_rules(benchmark, earlier):
        return earlier
    digests = {example.id: example.scorer_digest for example in benchmark.examples}
    examples = [replace(each, scorer_digest=digests.get(each.id, each.scorer_digest)) for each in earlier.examples]
    return replace(earlier, examples=examples)
