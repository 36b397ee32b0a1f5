"""What differs between a run and its baseline, and so may explain a change."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import unified_diff
from itertools import islice

from cutscore.core.plurals import counted, listed
from cutscore.runs.app_calls import CallRequest
from cutscore.runs.matching import Pair, changes_since_baseline, count_examples, paired_examples
from cutscore.runs.records import CaseKey
from cutscore.runs.run import Run
from cutscore.runs.shared_calls import WITHHELD, shareable_calls

_MOST_SHOWN = 3
_MOST_DIFF_LINES = 30
_LONGEST_LINE = 400
# A prompt is often one long line, in which a change would not show.
_LINE_OR_SENTENCE_END = re.compile(r"\n|(?<=[.!?。]) (?=\S)")
_REQUEST_PARTS: dict[str, Callable[[CallRequest], str]] = {
    "the system prompt": lambda request: request.system or "",
    "the list of tools": lambda request: json.dumps(request.tools, indent=1, sort_keys=True, ensure_ascii=False),
}


def differences_from(baseline: Run, run: Run) -> Iterator[str]:
    """The differences, each on one line. Under that of a prompt follows a diff of the first example's."""
    yield from changes_since_baseline(run.plan, baseline.plan)
    before, now = (_served_names(each, run.plan.benchmarks) for each in (baseline, run))
    if before and now and before != now:
        yield f"the server's name for the model: {before} before, {now} now"
    for name, benchmark in run.plan.benchmarks.items():
        pairs = paired_examples(benchmark, baseline.plan.benchmarks[name])
        if changed := _reworded_examples(baseline, run, name, pairs):
            diff = _prompt_diff(baseline, run, CaseKey(name, changed[0], 0))
            yield "\n".join([f"{name}: the prompt of {count_examples(changed)} differs", *diff])
        if benchmark.is_ordinary_test:
            paired = {example.id for example, _ in pairs}
            before, now = (_models_called(each, name, paired) for each in (baseline, run))
            if before and now and before != now:
                yield f"{name}: the app's model: {before} before, {now} now"
            yield from _edits_to_requests(baseline, run, name)


def _served_names(run: Run, benchmarks: Collection[str]) -> str:
    """What the server called the model. A router may serve several models under one name."""
    names = {each.served_model for each in run.results.values() if each.benchmark in benchmarks}
    return listed(sorted(filter(None, names)), _MOST_SHOWN)


def _models_called(run: Run, name: str, ids: Collection[str]) -> str:
    models = {model for result in run.results_of(name) if result.id in ids for model, _ in result.usage_by_model}
    return listed(sorted(models), 8)


def _edits_to_requests(baseline: Run, run: Run, name: str) -> Iterator[str]:
    """The commonest edits to the app's system prompts and tools. Prompts that differ may all have had the same one."""
    diffs: dict[tuple[str, ...], list[str]] = {}
    ids: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for (what, *texts), own_ids in _replaced_texts(baseline, run, name).items():
        diff = _diff(*(_LINE_OR_SENTENCE_END.split(text) if text else [] for text in texts))
        edit = (what, *(line for line in diff if line[0] != " "))
        diffs.setdefault(edit, diff)
        ids[edit] += own_ids
    commonest = sorted(ids, key=lambda edit: -len(ids[edit]))
    for edit in commonest[:_MOST_SHOWN]:
        examples = count_examples(list(dict.fromkeys(ids[edit])))
        yield "\n".join([f"{name}: {edit[0]} of {examples} differs", *diffs[edit]])
    if rest := commonest[_MOST_SHOWN:]:
        yield f"{name}: {counted(len(rest), 'more change')} to system prompts or tools"


def _replaced_texts(baseline: Run, run: Run, name: str) -> dict[tuple[str, str, str], list[str]]:
    """For each part of a request, with its old text and its new one, the examples that have that change."""
    earlier = {key.id: calls for key, calls in shareable_calls(baseline, name, run.plan.benchmarks[name]).items()}
    if not earlier:
        return {}
    changes = defaultdict(list)
    for key, calls in shareable_calls(run, name, baseline.plan.benchmarks[name]).items():
        for what, text_of in _REQUEST_PARTS.items():
            before = dict.fromkeys(text_of(call.request) for call in earlier.get(key.id, ()) if call.request)
            now = dict.fromkeys(text_of(call.request) for call in calls if call.request)
            gone, come = [text for text in before if text not in now], [text for text in now if text not in before]
            for old, new in zip(gone, come, strict=False):
                if WITHHELD not in (old, new):
                    changes[what, old, new].append(key.id)
    return changes


def _reworded_examples(baseline: Run, run: Run, name: str, pairs: Sequence[Pair]) -> list[str]:
    if not run.plan.benchmarks[name].is_ordinary_test:
        return [now.id for now, then in pairs if now.prompt_digest != then.prompt_digest]
    # An ordinary test's prompt is known only from its results, and only where its body got as far as recording.
    changed = []
    for key in (CaseKey(name, now.id, 0) for now, then in pairs if now.prompt_digest == then.prompt_digest):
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
