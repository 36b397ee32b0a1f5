"""What differs between a run and its baseline, and so may explain a change."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import islice

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted, first_few
from cutscore.runs.matching import changes_since_baseline, count_examples, example_pairs, is_same_example
from cutscore.runs.records import CaseKey
from cutscore.runs.run import Run
from cutscore.verdict.app_calls import model_change, prompt_changes

_MOST_NAMES = 3
_MOST_DIFF_LINES = 30
_LONGEST_LINE = 400


def differences_from(baseline: Run, run: Run) -> Iterator[str]:
    """The differences, each on one line. Under that of a prompt follows a diff of the first example's."""
    yield from changes_since_baseline(run.plan, baseline.plan)
    before, now = _served_names(baseline, run), _served_names(run, run)
    if before and now and before != now:
        yield f"the server's name for the model: {before} before, {now} now"
    for name in run.plan.benchmarks:
        if changed := _reworded_examples(baseline, run, name):
            diff = _prompt_diff(baseline, run, CaseKey(name, changed[0], 0))
            yield "\n".join([f"{name}: the prompt of {count_examples(changed)} differs", *diff])
        if run.plan.benchmarks[name].is_ordinary_test and name in baseline.plan.benchmarks:
            yield from _differences_in_calls(baseline, run, name)


def _differences_in_calls(baseline: Run, run: Run, name: str) -> Iterator[str]:
    if change := model_change(baseline, run, name):
        yield change
    # Prompts that differ from function to function may all have had the same edit.
    edits: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}
    for (what, before, now), ids in prompt_changes(baseline, run, name).items():
        diff = _diff(before, now)
        edits.setdefault((what, *(line for line in diff if line[0] != " ")), (diff, []))[1].extend(ids)
    commonest = sorted(edits.items(), key=lambda edit: -len(edit[1][1]))
    for (what, *_), (diff, ids) in commonest[:_MOST_NAMES]:
        yield "\n".join([f"{name}: {what} of {count_examples(list(dict.fromkeys(ids)))} differs", *diff])
    if rest := commonest[_MOST_NAMES:]:
        yield f"{name}: {counted(len(rest), 'more change')} to system prompts or tools"


def _served_names(of: Run, run: Run) -> str:
    """Over the run's benchmarks. A router may serve several models under one name."""
    names = {each.served_model for each in of.results.values() if each.benchmark in run.plan.benchmarks}
    listed = sorted(filter(None, names))
    return ", ".join(first_few([one_line(name, 80) for name in listed], _MOST_NAMES))


def _reworded_examples(baseline: Run, run: Run, name: str) -> list[str]:
    benchmark = run.plan.benchmarks[name]
    pairs = [pair for pair in example_pairs(benchmark, baseline.plan.benchmarks[name]) if is_same_example(*pair)]
    if not benchmark.is_ordinary_test:
        return [now.id for now, then in pairs if now.prompt_digest != then.prompt_digest]
    # An ordinary test's prompt is known only from its results, and only where its body got as far as recording.
    changed = []
    unedited = (now.id for now, then in pairs if now.prompt_digest == then.prompt_digest)
    for key in (CaseKey(name, id_, 0) for id_ in unedited):
        if (prompt := _recorded_prompt(run, key)) and _recorded_prompt(baseline, key) not in (None, prompt):
            changed.append(key.id)
    return changed


def _recorded_prompt(run: Run, key: CaseKey) -> str | None:
    if key not in run.results:
        return None
    transcript = run.transcript(key)
    return transcript.prompt if transcript.response and transcript.response.messages else None


def _prompt_diff(baseline: Run, run: Run, key: CaseKey) -> list[str]:
    if key not in run.results or key not in baseline.results:
        return []
    return _diff(*(each.transcript(key).prompt.splitlines() for each in (baseline, run)))


def _diff(before: Sequence[str], now: Sequence[str]) -> list[str]:
    lines = [line for line in islice(unified_diff(before, now, n=1, lineterm=""), 2, None) if line[:2] != "@@"]
    shown = [line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..." for line in lines[:_MOST_DIFF_LINES]]
    if len(lines) > len(shown):
        shown.append(f" ({len(lines) - len(shown):,} more lines)")
    return shown
