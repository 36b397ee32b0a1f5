"""What of the app's calls may be committed in a baseline, or posted in `report.md`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cutscore.runs.app_calls import AppCall, CallRequest, with_prompts
from cutscore.runs.records import CaseKey, PlannedBenchmark
from cutscore.runs.run import Run

WITHHELD = "(not kept, since it holds this example's data)"
_SHORTEST_QUOTE = 16
"""A shorter message, such as "yes", may be in a system prompt by chance."""


def shareable_calls(run: Run, name: str, other: PlannedBenchmark | None = None) -> dict[CaseKey, list[AppCall]]:
    """One try's calls for each example, with no messages, and with only the system prompts that its function shares.

    `other` is the benchmark in another run, which may know of examples that this run left out.
    """
    benchmark = run.plan.benchmarks[name]
    results = list(run.results_of(name))
    with_calls = [result for result in results if result.usage_by_model or result.call_count]
    calls, chosen = {}, set()
    for result in sorted(with_calls, key=benchmark.is_pass, reverse=True):
        if result.id not in chosen and (made := run.transcript(result.key).calls):
            calls[result.key] = list(with_prompts(made))
            chosen.add(result.id)
    if not calls:
        return {}
    functions = _functions(benchmark)
    planned = Counter(functions.values()) | Counter(_functions(other).values() if other else ())
    ran = Counter(functions[id_] for id_ in {result.id for result in results})
    prompts = defaultdict(list)
    for key, own in calls.items():
        prompts[functions[key.id]].append(_unquoting_prompts(own))
    # One example alone cannot show that the others, which did not run, have the same.
    shared = {
        function: set.intersection(*sets) if len(sets) > 1 or ran[function] == planned[function] else set()
        for function, sets in prompts.items()
    }
    return {key: list(_stripped(own, shared[functions[key.id]])) for key, own in calls.items()}


def _functions(benchmark: PlannedBenchmark) -> dict[str, object]:
    """Each example's function and variant, by id. A system prompt may be what variants differ in."""
    return {each.id: each.test and (each.test.function, each.test.variant) for each in benchmark.examples}


def _unquoting_prompts(calls: Sequence[AppCall]) -> set[str]:
    """The system prompts of a case that quote none of its user messages and tool results."""
    requests = [call.request for call in calls if call.request]
    said = {each["content"] for request in requests for each in request.messages if each["role"] != "assistant"}
    quotes = [text for text in said if len(text) >= _SHORTEST_QUOTE]
    prompts = {request.system or "" for request in requests}
    return {prompt for prompt in prompts if not any(quote in prompt for quote in quotes)}


def _stripped(calls: Sequence[AppCall], shared: set[str]) -> Iterable[AppCall]:
    for call in calls:
        if request := call.request:
            system = request.system if not request.system or request.system in shared else WITHHELD
            request = CallRequest(system=system, tools=request.tools)
        yield replace(call, request=request)
