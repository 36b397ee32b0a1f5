"""What a run says of itself before its first case."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cutscore.core.criteria import Versus
from cutscore.core.plurals import counted
from cutscore.fetching.versus import Rivals
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.preparing import PreparedRun
from cutscore.runs.records import CaseKey


def settings_lines(settings: Settings, ini: Path | None) -> Iterator[str]:
    """The lines for pytest's own header."""
    options = settings.options
    parts = {
        "model": options.model,
        "saved responses from": options.responses,
        "judge": options.judge,
        "baseline": settings.baseline and settings.baseline.path,
    }
    given = [f"{label} {value}" for label, value in parts.items() if value]
    if not settings.cases.has_responses:
        given.insert(0, "no model")
    yield "; ".join([*given, f"ini file {ini}" if ini else "no ini file"])
    if gates := (*options.ini_gate, *options.gate):
        yield f"gates: {'; '.join(gates)}"


def introduction(
    prepared: PreparedRun, collection: CollectedCases, settings: Settings, *, counting: bool
) -> Iterator[str]:
    """The lines for after collection. With `counting`, they say how many requests a run would make."""
    plan = prepared.plan
    for name, origin in collection.seed_origins.items():
        yield f"{name} has the {origin} seed {plan.benchmarks[name].args['seed']}"
    given = {*settings.options.ini_gate, *settings.options.gate}
    kept = [gate for gate in (*plan.ini_gates, *plan.flag_gates) if gate not in given]
    if kept and (settings.resumed or settings.source.earlier):
        yield f"gates kept from the earlier run: {'; '.join(kept)}"
    if plan.marker_gates:
        yield f"gates from markers: {'; '.join(plan.marker_gates)}"
    yield from collection.notices
    for name, benchmark in plan.benchmarks.items():
        if benchmark.versus and not plan.versus_baseline:
            yield f"{name} has no baseline to compare with, so the judge is not asked {', '.join(benchmark.versus)}"
    sure = [request for request in collection.requests if request.ahead]
    asked = [request for request in sure if prepared.model and request.key not in prepared.answered]
    requests = counted(len(asked), "request")
    if any(request.episode for request in asked):
        requests = f"at least {requests}"
    if collection.bodies:
        unrun = sum(body.key not in prepared.answered for body in collection.bodies)
        bodies = f"{counted(unrun, 'run')} of a test's body"
        requests = f"{requests} and {bodies}" if sure else bodies
    if counting:
        calls = _judge_calls(prepared, [each.key for each in sure] + [each.key for each in collection.bodies])
        most = "up to " if settings.earlier_folders or plan.versus_baseline else ""
        judging = f" and {most}{counted(calls, 'judge call')}" if calls else ""
        yield f"a run would make {requests}{judging}"
    elif (prepared.model or collection.bodies) and settings.earlier_folders:
        yield f"reusing {counted(plan.reused, 'response')}, which leaves {requests} to make"


def _judge_calls(prepared: PreparedRun, cases: Iterable[CaseKey]) -> int:
    """The number of calls to the judge. A comparison takes two, and none where the example does not pair."""
    rivals = Rivals(prepared.plan, prepared.policy.baseline)
    calls = {
        (name, example.id): sum(
            2 * rivals.pairs(name, example.id) if isinstance(each, Versus) else 1
            for each in set(benchmark.criteria_of(example).values())
        )
        for name, benchmark in prepared.plan.benchmarks.items()
        for example in benchmark.examples
    }
    return sum(calls[key[:2]] for key in cases)
