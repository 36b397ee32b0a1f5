"""From what was collected to a plan, with every check that can be made before a request."""

import subprocess
from collections.abc import Collection as Keys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import pytest

from cutscore.core.errors import InputError
from cutscore.fetching.judge import prompt_digest
from cutscore.plugin.cases.parameters import Collection
from cutscore.plugin.cases.user_code import ByExample, UserCode
from cutscore.plugin.config.gate_choice import Rules
from cutscore.plugin.config.model_choice import ModelChoice
from cutscore.plugin.config.selection import Selection
from cutscore.plugin.config.settings import Settings
from cutscore.runs.baselines import digest_of, rescore
from cutscore.runs.codec import digest
from cutscore.runs.records import SCORING, CaseKey, Plan
from cutscore.runs.replies import replies_in
from cutscore.runs.resuming import is_mixed, resumed
from cutscore.runs.run import PLAN_FILE, Run, read_plan
from cutscore.runs.saved import SavedResponses, from_column, from_file, from_run
from cutscore.verdict.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Prepared:
    plan: Plan
    policy: Policy
    model: ModelChoice | None = None
    """None where no model is asked."""
    judge: ModelChoice | None = None
    saved: SavedResponses | None = None
    inputs: ByExample = field(default_factory=dict)
    answered: Keys[CaseKey] = ()
    """The cases that need no request to the model."""


class Preparation:
    """Reads what needs no plan at once, so that its faults are found before any data is loaded."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self.model = ModelChoice(settings, config.rootpath) if settings.model else None
        self.judge = ModelChoice(settings, config.rootpath, judge=True) if settings.judge else None
        if (path := settings.responses) and not path.exists():
            raise InputError(f"--eval-responses: {path} does not exist")
        self._source = read_plan(path) if path and path.is_dir() else None
        self._rules = Rules(settings, config.rootpath)
        self.baseline = Run.open(settings.baseline) if settings.baseline else None

    def prepare(self, collection: Collection, code: UserCode, *, alone: bool, only_counts: bool) -> Prepared:
        plan = self._first_plan(collection)
        is_judged = any(benchmark.criteria for benchmark in plan.benchmarks.values())
        judge, model = self.judge if is_judged else None, self.model if plan.benchmarks else None
        warnings = list(collection.warnings)
        # The judge comes first, because a baseline pairs only under the same one.
        warnings += judge.check() if judge and (judge.kind == "python" or not only_counts) else []
        plan = self._with_judge(plan, judge) if is_judged and (judge or not only_counts) else plan
        baseline = None if plan.only else self.baseline  # the ini's still gives its seeds
        if baseline:
            plan = _with_other_ids(replace(plan, baseline=digest_of(baseline)), baseline.plan, code)
            warnings += filter(None, [rescore(baseline, plan, code.scores)])
        policy = self._policy(plan, baseline, collection)
        if only_counts or not plan.benchmarks:
            earlier = [path for path in (self._settings.responses, self._resumed_folder()) if path and path.is_dir()]
            answered = {key for replies in map(replies_in, earlier) for key in replies if replies.answered(key)}
            return Prepared(
                plan=self._rules.recorded(plan, policy), policy=policy, model=_asked(model), answered=answered
            )
        if model:
            warnings += [*model.check(), *_unreached(model, collection.fixtures, alone=alone)]
            plan = replace(plan, origin=model.origin)
        inputs = code.inputs(list(plan.benchmarks)) if self._needs_inputs() else {}
        plan = _with_inputs(plan, inputs)
        plan, responses = self._open_saved(plan, collection, code)
        answered = set()
        if folder := self._resumed_folder():
            plan, answered = resumed(plan, {request.key: request.ahead for request in collection.requests}, folder)
        model = _asked(model)
        reused = (answered if model else set()) | set(responses.reusable if responses else ())
        plan = replace(plan, reused=len(reused), warnings=[*warnings, *(responses.warnings if responses else ())])
        return Prepared(
            plan=self._rules.recorded(plan, policy),
            policy=policy,
            model=model,
            judge=judge,
            saved=responses,
            inputs=inputs if model and model.takes_inputs else {},
            answered=reused,
        )

    def _first_plan(self, collection: Collection) -> Plan:
        settings, model, source = self._settings, self.model, self._source
        assert model or settings.responses
        asks = _asked(model)
        return Plan(
            model=model.name
            if model
            else source.model
            if source
            else f"responses:{Path(settings.responses or '').name}",
            sampling=model.sampling if asks and model else source.sampling if source else {},
            rollouts=settings.rollouts,
            benchmarks=collection.benchmarks,
            shard=settings.shard,
            case_min=settings.case_min,
            scoring=SCORING,
            origin=source.origin if source else None,
            max_turns=(settings.max_turns if asks else source.max_turns if source else None)
            if collection.has_episodes
            else None,
            examples=settings.examples,
            only=bool(settings.only),
            stop_seed=collection.stop_seed,
            price=settings.price,
            judge_price=settings.judge_price,
            concurrency=settings.concurrency if asks else source.concurrency if source else None,
            timeout=settings.timeout,
            started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
            commit=_commit_at(self._config.rootpath),
        )

    def _with_judge(self, plan: Plan, judge: ModelChoice | None) -> Plan:
        if judge:
            identity = digest([judge.name, judge.sampling, judge.source, prompt_digest()])
            return replace(plan, judge=judge.name, judge_digest=identity)
        source = self._source
        for name, benchmark in plan.benchmarks.items():
            held = source.benchmarks[name].examples if source and source.judge and name in source.benchmarks else ()
            saved_for = {example.id: set(example.criteria.values()) for example in held}
            asked = [(e.id, question) for e in benchmark.examples for question in e.criteria.values()]
            if asked and (not held or any(question not in saved_for.get(id_, [question]) for id_, question in asked)):
                raise InputError(f"{name} has criteria that no saved judgement answers: give a judge with --eval-judge")
        assert source
        return replace(plan, judge=source.judge, judge_digest=source.judge_digest)

    def _policy(self, plan: Plan, baseline: Run | None, collection: Collection) -> Policy:
        settings = self._settings
        leaves_out = Selection(self._config, collection.collected).leaves_out
        policy = self._rules.policy(
            plan, baseline, leaves_out, collection.collected, hides_benchmarks=collection.hides_benchmarks
        )
        if not plan.benchmarks and not policy.gates and self._config.getoption("eval_baseline"):
            raise InputError("--eval-baseline has nothing to judge: no benchmark is selected")
        if settings.stop_early and plan.benchmarks and not (policy.gates or policy.not_applied):
            raise InputError("--eval-stop-early stops once the gates are decided, and this run has no gate")
        return policy

    def _needs_inputs(self) -> bool:
        if self.model:
            return self.model.takes_inputs
        benchmarks = self._source.benchmarks.values() if self._source else ()
        return any(example.inputs_digest for benchmark in benchmarks for example in benchmark.examples)

    def _open_saved(self, plan: Plan, collection: Collection, code: UserCode) -> tuple[Plan, SavedResponses | None]:
        path, source, model = self._settings.responses, self._source, self.model
        if model and model.kind == "column":
            return plan, from_column(model.spec, code.column(list(plan.benchmarks), model.spec))
        if not path:
            return plan, None
        if not source:
            return plan, from_file(path, plan, collection.other_ids)
        responses = from_run(path, source, plan, refreshing=bool(model))
        finished = bool(model) and all(map(replies_in(path).answered, source.cases()))
        return replace(plan, mixed=is_mixed(plan, source, path, finished=finished)), responses

    def _resumed_folder(self) -> Path | None:
        folder = self._settings.out
        return folder if self._settings.resume and folder and (folder / PLAN_FILE).exists() else None


def _asked(model: ModelChoice | None) -> ModelChoice | None:
    return model if model and model.kind != "column" else None


def _commit_at(root: Path) -> str | None:
    words = ["git", "rev-parse", "--verify", "--quiet", "--short=12", "HEAD"]
    try:
        return subprocess.run(words, cwd=root, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def _with_other_ids(plan: Plan, earlier: Plan, code: UserCode) -> Plan:
    benchmarks = dict(plan.benchmarks)
    for name in plan.benchmarks.keys() & earlier.benchmarks.keys():
        planned = {example.id for example in benchmarks[name].examples}
        if absent := [example.id for example in earlier.benchmarks[name].examples if example.id not in planned]:
            benchmarks[name] = replace(benchmarks[name], other_ids=code.existing(name, absent))
    return replace(plan, benchmarks=benchmarks)


def _with_inputs(plan: Plan, inputs: ByExample) -> Plan:
    benchmarks = dict(plan.benchmarks)
    for name, some in inputs.items():
        examples = [replace(example, inputs_digest=digest(some[example.id])) for example in benchmarks[name].examples]
        benchmarks[name] = replace(benchmarks[name], examples=examples)
    return replace(plan, benchmarks=benchmarks)


def _unreached(model: ModelChoice, fixtures: Mapping[str, str], *, alone: bool) -> Sequence[str]:
    names = ", ".join(name for name, scope in fixtures.items() if scope == "function" or not alone)
    if not names or model.kind != "python":
        return []
    if alone:
        cause = "it is called ahead of the cases, outside fixtures of function scope. Give them a wider scope"
    else:
        cause = "it is called in the controller, and fixtures run in the workers. Run without xdist"
    return [f"these fixtures cannot set up the python: model: {names}; {cause} if they are meant to"]
