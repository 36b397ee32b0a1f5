"""The scores of responses that were saved with a mask in them, and so cannot be scored again as they were."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cutscore.core.key_shapes import MASK, masked_bytes
from cutscore.core.types import Score
from cutscore.runs.journal import is_masked
from cutscore.runs.matching import changed_scoring_rules, example_pairs, is_same_example, is_still_answered
from cutscore.runs.records import CaseKey, EarlierScore, Plan
from cutscore.runs.run import RESULTS_FILE, Run


def earlier_scores(folders: Sequence[Path], plan: Plan) -> dict[CaseKey, EarlierScore]:
    """The scores that these run folders have for masked responses of the plan's benchmarks. A later folder's wins."""
    scores: dict[CaseKey, EarlierScore] = {}
    for run in (Run.open(folder) for folder in folders if _has_mask(folder / RESULTS_FILE)):
        for name, benchmark in plan.benchmarks.items():
            if name in run.plan.benchmarks and not benchmark.is_ordinary_test:
                scores.update(_masked_scores(run, plan, name))
    return scores


def _has_mask(results: Path) -> bool:
    if not results.exists():
        return False
    with results.open("rb") as lines:
        return any(MASK.encode() in masked_bytes(line) for line in lines)


def _masked_scores(run: Run, plan: Plan, name: str) -> Iterator[tuple[CaseKey, EarlierScore]]:
    benchmark, earlier = plan.benchmarks[name], run.plan.benchmarks[name]
    has_same_rules = run.plan.scoring == plan.scoring and not changed_scoring_rules(benchmark, earlier)
    has_same_judge = run.plan.judge_identity == plan.judge_identity
    stands = {
        now.id: is_same_example(now, then) and (now.scorer_digest, now.criteria) == (then.scorer_digest, then.criteria)
        for now, then in example_pairs(benchmark, earlier)
        if is_still_answered(now, then)
    }
    for result in run.results_of(name):
        if result.reward is None or result.id not in stands:
            continue
        transcript = run.transcript(result.key)
        if is_masked(transcript.response):
            score = Score(
                reward=result.reward,
                answer=transcript.answer,
                metrics={metric: value for metric, value in result.metrics.items() if metric not in earlier.versus},
                labels=result.labels,
                counts=result.counts,
                reason=transcript.reason,
            )
            yield result.key, EarlierScore(score=score, stands=stands[result.id] and has_same_rules and has_same_judge)
