"""What a run says of itself before its first case."""

from collections.abc import Iterator
from pathlib import Path

from cutscore.core.plurals import counted
from cutscore.plugin.cases.parameters import Collection
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.preparing import Prepared


def settings_lines(settings: Settings, ini: Path | None) -> Iterator[str]:
    named = {"model": settings.model, "saved responses from": settings.responses, "judge": settings.judge}
    parts = [f"{what} {value}" for what, value in {**named, "baseline": settings.baseline}.items() if value]
    yield "; ".join([*parts, f"ini file {ini}" if ini else "no ini file"])
    yield f"gates: {'; '.join((*settings.ini_gate, *settings.gate)) or 'none'}"


def introduction(prepared: Prepared, collection: Collection, settings: Settings, *, counting: bool) -> Iterator[str]:
    plan = prepared.plan
    for name, origin in collection.seed_origins.items():
        yield f"{name} has the {origin} seed {plan.benchmarks[name].args['seed']}"
    for name in prepared.policy.unwatched(plan):
        yield f"{name}.reward.no_drop is off, as it has another paired gate; add it to gate on the whole reward"
    if settings.stop_early:
        yield f"stopping early at a risk of {settings.stop_risk:g}, with --eval-stop-seed={plan.stop_seed}"
    sure = [request for request in collection.requests if request.ahead]
    asked = [request for request in sure if prepared.model and request.key not in prepared.answered]
    requests = "at least " * any(request.episode for request in asked) + counted(len(asked), "request")
    if counting:
        calls = sum(len(set(request.criteria.values())) for request in sure if request.criteria)
        earlier = settings.resume or settings.responses
        judging = f" and {'up to ' * bool(earlier)}{counted(calls, 'judge call')}" if calls else ""
        yield f"a run would make {requests}{judging}"
    elif prepared.model and (settings.resume or settings.refreshes):
        yield f"reusing {counted(plan.reused, 'response')}, which leaves {requests} to make"
