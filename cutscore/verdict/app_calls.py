"""What the verdict makes of the calls that an app was seen to make."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from cutscore.core.escaping import one_line
from cutscore.core.plurals import first_few
from cutscore.runs.app_calls import UNBILLED, AppCall, CallRequest, tools_called
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import CaseKey, Result
from cutscore.runs.run import Run
from cutscore.runs.shared_calls import WITHHELD, shareable_calls

_MOST_NAMED = 8
# A prompt is often one long line, in which a change would not show.
_LINE_OR_SENTENCE_END = re.compile(r"\n|(?<=[.!?。]) (?=\S)")

Change = tuple[str, tuple[str, ...], tuple[str, ...]]
"""What changed, with its lines before and now."""


def counted_results(run: Run, name: str) -> list[Result]:
    """The benchmark's results. A case with no call used nothing, but if none has a call, we may just not see them."""
    results = list(run.results_of(name))
    if not run.plan.benchmarks[name].is_ordinary_test:
        return results
    if not any(result.call_count for result in results):
        return [replace(each, call_count=None) for each in results]
    return [replace(each, usage=UNBILLED) if each.call_count == 0 and not each.usage else each for each in results]


def tools_story(run: Run, key: CaseKey, baseline: Run) -> str:
    """Says which tools a case called, and the baseline's first pass did, if either called any and both kept texts."""
    tries = (baseline.results.get(key._replace(rollout=rollout)) for rollout in range(baseline.plan.rollouts))
    passed = (each.key for each in tries if each and baseline.plan.benchmarks[key.benchmark].is_pass(each))
    both = [next((baseline.transcript(each).calls for each in passed), ()), run.transcript(key).calls]
    if not (all(any(call.request for call in calls) for calls in both) and any(map(tools_called, both))):
        return ""
    before, now = (_listed(tools_called(calls)) or "no tool" for calls in both)
    return f"; it called {before} in the baseline, and {now} now"


def model_change(baseline: Run, run: Run, name: str) -> str | None:
    paired = paired_ids(run.plan, baseline.plan, name)
    before, now = (_listed(sorted(_models(each, name, paired))) for each in (baseline, run))
    return f"{name}: the app's model: {before} before, {now} now" if before and now and before != now else None


def prompt_changes(baseline: Run, run: Run, name: str) -> dict[Change, list[str]]:
    """Each change to a system prompt or to the tools' definitions, with the examples that have it."""
    ours, theirs = run.plan.benchmarks[name], baseline.plan.benchmarks[name]
    earlier = {key.id: calls for key, calls in shareable_calls(baseline, name, ours).items()}
    changes = defaultdict(list)
    parts: dict[str, Callable[[CallRequest], str]] = {
        "the system prompt": lambda request: request.system or "",
        "the list of tools": lambda request: json.dumps(request.tools, indent=1, sort_keys=True, ensure_ascii=False),
    }
    for key, calls in (shareable_calls(run, name, theirs) if earlier else {}).items():
        for what, text_of in parts.items():
            before, now = (list(_texts(each, text_of)) for each in (earlier.get(key.id, ()), calls))
            gone, come = [text for text in before if text not in now], [text for text in now if text not in before]
            for old, new in zip(gone, come, strict=False):
                if WITHHELD not in (old, new):
                    changes[what, _lines(old), _lines(new)].append(key.id)
    return changes


def _texts(calls: Sequence[AppCall], text_of: Callable[[CallRequest], str]) -> Iterator[str]:
    return iter(dict.fromkeys(text_of(call.request) for call in calls if call.request))


def _lines(text: str) -> tuple[str, ...]:
    return tuple(_LINE_OR_SENTENCE_END.split(text)) if text else ()


def _models(run: Run, name: str, ids: Collection[str]) -> set[str]:
    return {model for result in run.results_of(name) if result.id in ids for model, _ in result.usage_by_model}


def _listed(names: Sequence[str]) -> str:
    return ", ".join(first_few([one_line(name, 80) for name in names], _MOST_NAMED))
