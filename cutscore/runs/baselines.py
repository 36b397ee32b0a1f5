"""A baseline under today's scoring, and the copy of it that a run keeps.

`baseline.jsonl` has the baseline's plan on its first line, and then its results for the examples of the run.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.core.types import Response, Score
from cutscore.runs.lines import LineFile, encode_line
from cutscore.runs.matching import example_pairs, is_same_example, scoring_differences
from cutscore.runs.recording import write_whole
from cutscore.runs.records import SCORING, CaseKey, Plan, PlannedBenchmark, result_line, score_fields
from cutscore.runs.run import BASELINE_FILE, Run, decode_plan
from cutscore.runs.visible import is_empty

Scorer = Callable[[Sequence[tuple[CaseKey, Response]]], Sequence[Score]]
"""Scores the responses of cases, wherever the benchmarks' code is."""


def align_ids(baseline: Run, plan: Plan) -> None:
    """Give each of the baseline's examples of an ordinary test the id that its parameters have now, in memory.

    An id can hang on a set's place in its list, as where pytest numbers ids that repeat.
    """
    for name, benchmark in plan.benchmarks.items():
        if not (benchmark.is_ordinary_test and (earlier := baseline.plan.benchmarks.get(name))):
            continue
        unchanged = {now.id for now, then in example_pairs(benchmark, earlier) if now.digest == then.digest}
        free = {example.digest: example.id for example in benchmark.examples if example.id not in unchanged}
        others = [example for example in earlier.examples if example.id not in unchanged]
        moves = {example.id: free.pop(example.digest) for example in others if example.digest in free}
        taken = set(moves.values())
        moves |= {each.id: f"{each.id} (before)" for each in others if each.id in taken and each.id not in moves}
        baseline.rename(name, moves)


def rescore(baseline: Run, plan: Plan, score: Scorer, with_fixtures: Sequence[str]) -> str | None:
    """Score the baseline's responses by today's rules, in memory, where those have changed. Says so if it did."""
    if baseline.plan.scoring > plan.scoring or not (keys := _outdated_cases(baseline, plan)):
        return None
    responses = {key: _as_judged_today(baseline, key) for key in keys}
    try:
        scores = score(list(responses.items()))
    except InputError as error:
        raise InputError(f"{baseline.path} must be scored again, but {error}. {_how_to_rescore(baseline)}") from None
    moved = 0
    for key, new in zip(keys, scores, strict=True):
        old = baseline.results[key]
        # No fixture is set up yet. A scorer that needs one may give zeros, and no run is worse than those.
        if key.benchmark in with_fixtures and (new.reward != old.reward or old.metrics.items() - new.metrics.items()):
            raise InputError(
                f"{baseline.path} must be scored again inside your fixtures, since {key} scores otherwise without "
                f"them. {_how_to_rescore(baseline)}"
            )
        moved += new.reward != old.reward
        baseline.amend(replace(old, **score_fields(new)), new.answer, responses[key].judgements)
    cause = _why_outdated(baseline, plan)
    benchmarks = {name: _scored_as(plan, each) for name, each in baseline.plan.benchmarks.items()}
    baseline.plan = replace(baseline.plan, scoring=plan.scoring, benchmarks=benchmarks)
    if not moved:
        return None
    return (
        f"the baseline {cause}, so its {len(keys):,} responses were scored again, and the reward of {moved:,} changed"
    )


def why_not_comparable(baseline: Run, plan: Plan, name: str) -> tuple[str, str] | None:
    """Why the baseline's scores of that benchmark were not made by today's rules, and the remedy, if they were not."""
    if baseline.plan.scoring > plan.scoring:
        advice = "Upgrade cutscore" if baseline.plan.scoring > SCORING else "Score the run again with --eval-responses"
        return "it was scored with corrections that this run lacks", f"{advice}."
    if any(key.benchmark == name for key in _outdated_cases(baseline, plan)):
        return f"it {_why_outdated(baseline, plan)}", _how_to_rescore(baseline)
    return None


def save_copy(baseline: Run, plan: Plan, folder: Path) -> None:
    """Keep the baseline's side of each pair in the run's own folder."""

    def lines() -> Iterator[bytes]:
        kept = {name: each for name, each in baseline.plan.benchmarks.items() if name in plan.benchmarks}
        others = {name: replace(each, examples=()) for name, each in baseline.plan.benchmarks.items()}
        yield encode_line(replace(baseline.plan, benchmarks=others | kept))
        for key, result in baseline.results.items():
            if key.id in ids.get(key.benchmark, ()):
                yield result_line(result, baseline.transcript(key))

    ids = {name: {example.id for example in each.examples} for name, each in plan.benchmarks.items()}
    write_whole(folder / BASELINE_FILE, lines())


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


def _outdated_cases(baseline: Run, plan: Plan) -> list[CaseKey]:
    """The baseline's scored cases that pair, and that today's scorer may score otherwise."""
    keys = []
    for name, benchmark in plan.benchmarks.items():
        earlier = baseline.plan.benchmarks.get(name)
        # An ordinary test scores itself, so its old results stand as they are.
        if earlier and not benchmark.is_ordinary_test and not any(scoring_differences(benchmark, earlier)):
            ids = {
                now.id
                for now, then in example_pairs(benchmark, earlier)
                if is_same_example(now, then)
                and (baseline.plan.scoring < plan.scoring or now.scorer_digest != then.scorer_digest)
            }
            keys += [result.key for result in baseline.results_of(name) if result.id in ids and result.error is None]
    return keys


def _as_judged_today(baseline: Run, key: CaseKey) -> Response:
    """The case's response, without its comparisons. The first releases let the judge pass an empty one."""
    response = baseline.transcript(key).response or Response(text="")
    benchmark = baseline.plan.benchmarks[key.benchmark]
    judgements = {name: each for name, each in response.judgements.items() if name not in benchmark.versus}
    if judgements and is_empty(response):
        judgements = {name: benchmark.criterion(name).of_empty_response() for name in judgements}
    return replace(response, judgements=judgements)


def _scored_as(plan: Plan, earlier: PlannedBenchmark) -> PlannedBenchmark:
    """The baseline's benchmark, marked as scored by the plan's code."""
    benchmark = plan.benchmarks.get(earlier.name)
    if not benchmark or any(scoring_differences(benchmark, earlier)):
        return earlier
    digests = {example.id: example.scorer_digest for example in benchmark.examples}
    examples = [replace(each, scorer_digest=digests.get(each.id, each.scorer_digest)) for each in earlier.examples]
    return replace(earlier, examples=examples)


def _why_outdated(baseline: Run, plan: Plan) -> str:
    if baseline.plan.scoring < plan.scoring:
        return "predates corrections to cutscore's scoring"
    return "was scored by other code of yours, or from other cells"


def _how_to_rescore(baseline: Run) -> str:
    return (
        f"Score it again, with no requests, by running its benchmarks with --eval-responses={baseline.path} "
        "--eval-out=NEW_BASELINE. If the ini file names it, also give pytest -o eval_baseline= to clear that key."
    )
