"""Tells examples that skip because they do not apply from those that skip because an API is down."""

from cutscore.core.plurals import counted
from cutscore.runs.matching import count_examples
from cutscore.runs.records import is_within
from cutscore.runs.run import Run

_MOST_SKIPPED = 0.2


def why_skips_fail_gates(run: Run, name: str, baseline: Run | None) -> str | None:
    """Why the benchmark's calls of `pytest.skip` may hide a loss. A skip mark is decided before any call."""
    if not (skipped := _skipped_ids(run, name)):
        return None
    if baseline:
        if lost := sorted(skipped & _scored_ids(baseline, name)):
            return f"{count_examples(lost)} skipped, which the baseline scored"
        skipped -= _skipped_ids(baseline, name)
    examples = len(run.plan.benchmarks[name].examples)
    if len(skipped) > _MOST_SKIPPED * examples:
        return (
            f"{len(skipped)} of {counted(examples, 'example')} called pytest.skip, which is over a fifth. If they do "
            "not apply, give them skip marks, or accept this run as a baseline"
        )
    return None


def why_skips_lose_too_much(run: Run, old: Run) -> str | None:
    """Why the run skipped too much, by call or by mark, of what the old baseline scored, to replace it."""
    marked = set(run.plan.skipped_by_mark)
    for name, earlier in old.plan.benchmarks.items():
        if not (benchmark := run.plan.benchmarks.get(name)):
            continue  # it takes --drop
        scored, planned = _scored_ids(old, name), {example.id for example in benchmark.examples}
        skipped = _skipped_ids(run, name) | {
            example.id
            for example in earlier.examples
            if example.test and example.id not in planned and any(is_within(example.test.function, m) for m in marked)
        }
        if len(lost := skipped & scored) > _MOST_SKIPPED * len(scored):
            return (
                f"it skipped {len(lost)} of the {len(scored)} examples of {name} that the baseline scored. "
                "If that is on purpose, delete the baseline's folder first."
            )
    return None


def count_skipped(run: Run) -> int:
    """The examples that skipped, in either way."""
    return len(run.plan.skipped_by_mark) + len({key[:2] for key in run.plan.skipped})


def _skipped_ids(run: Run, name: str) -> set[str]:
    return {key.id for key in run.plan.skipped if key.benchmark == name}


def _scored_ids(run: Run, name: str) -> set[str]:
    return {result.id for result in run.results_of(name) if result.reward is not None}
