"""What a run says of itself before its first case."""

from collections.abc import Iterator
from pathlib import Path

from cutscore.core.plurals import counted
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.preparing import PreparedRun


def settings_lines(settings: Settings, ini: Path | None) -> Iterator[str]:
    """For pytest's own header."""
    parts = [settings.source.describe()]
    parts += [f"judge {settings.judge.options.name}"] if settings.judge else []
    parts += [f"baseline {settings.baseline.path}"] if settings.baseline else []
    yield "; ".join([*parts, f"ini file {ini}" if ini else "no ini file"])
    if gates := (*settings.verdict.ini_gates, *settings.verdict.flag_gates):
        yield f"gates: {'; '.join(gates)}"


def introduction(
    prepared: PreparedRun, collection: CollectedCases, settings: Settings, *, counting: bool
) -> Iterator[str]:
    """For after collection. With `counting`, it says how many requests a run would make."""
    plan = prepared.plan
    for name, origin in collection.seed_origins.items():
        yield f"{name} has the {origin} seed {plan.benchmarks[name].args['seed']}"
    given = {*settings.verdict.ini_gates, *settings.verdict.flag_gates}
    if kept := [gate for gate in (*plan.ini_gates, *plan.flag_gates) if gate not in given]:
        yield f"gates kept from the earlier run: {'; '.join(kept)}"
    if plan.marker_gates:
        yield f"gates from markers: {'; '.join(plan.marker_gates)}"
    yield from collection.notices
    if drawn := settings.cases.drawn_order:
        yield f"stopping early at a risk of {drawn.risk:g}, with --eval-stop-seed={drawn.seed}"
    sure = [request for request in collection.requests if request.ahead]
    asked = [request for request in sure if prepared.model and request.key not in prepared.answered]
    requests = "at least " * any(request.episode for request in asked) + counted(len(asked), "request")
    unrun = [body.key for body in collection.bodies if body.key not in prepared.answered]
    if collection.bodies:
        requests = f"{requests} and " * bool(sure) + counted(len(unrun), "run") + " of a test's body"
    if counting:
        calls = sum(len(set(request.criteria.values())) for request in sure if request.criteria)
        calls += sum(len(plan.benchmarks[body.key.benchmark].criteria) for body in collection.bodies)
        judging = f" and {'up to ' * bool(settings.earlier_folders)}{counted(calls, 'judge call')}" if calls else ""
        yield f"a run would make {requests}{judging}"
    elif (prepared.model or collection.bodies) and settings.earlier_folders:
        yield f"reusing {counted(plan.reused, 'response')}, which leaves {requests} to make"
