"""From what was collected to a plan, with every check that can be made before a request."""

import subprocess
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import pytest

from cutscore.core.errors import InputError
from cutscore.core.key_shapes import masked
from cutscore.fetching.judge import prompt_digest
from cutscore.models.choices import EndpointChoice, ModelChoice
from cutscore.models.open_files import fit_concurrency
from cutscore.plugin.benchmark_code import BenchmarkCode, ByExample
from cutscore.plugin.cases.parameters import CollectedCases
from cutscore.plugin.config.settings import Settings
from cutscore.plugin.controller.run_gates import settle_gates
from cutscore.runs.codec import digest, fields_of, part_of
from cutscore.runs.masked_plan import with_masks
from cutscore.runs.matching import example_pairs
from cutscore.runs.records import SCORING, CaseKey, JudgeRecord, Plan, PlannedBenchmark
from cutscore.runs.replies import replies_in
from cutscore.runs.resuming import answered_before
from cutscore.runs.saved import SavedResponses
from cutscore.runs.spending import UNNAMED
from cutscore.verdict.policy import Policy


@dataclass(frozen=True, kw_only=True)
class PreparedRun:
    """A run that has passed its checks, and is ready to start."""

    plan: Plan
    policy: Policy
    model: ModelChoice | None
    judge: ModelChoice | None
    """None where no case has criteria."""
    saved: SavedResponses | None = None
    inputs: ByExample = field(default_factory=dict)
    """For a model that takes them."""
    answered: Set[CaseKey]
    """The cases that need no request to the model."""


def prepare(
    config: pytest.Config, settings: Settings, collected: CollectedCases, code: BenchmarkCode, *, only_counts: bool
) -> PreparedRun:
    """The run, ready to start. Raises `InputError`. With `only_counts` it needs no key and no saved response."""
    source = settings.source
    _check_ordinary_tests(config, settings, collected)
    model = source.model if collected.benchmarks else None
    judge = settings.judge if any(benchmark.criteria for benchmark in collected.benchmarks.values()) else None
    choices = [choice for choice in (model, judge) if choice and (choice.is_function or not only_counts)]
    for choice in choices:
        choice.check()
        if isinstance(choice, EndpointChoice) and not collected.has_fixtures:
            choice.check_key()
    warnings = [*collected.warnings, *fit_concurrency(choices)]

    takes_inputs = source.depends_on_inputs() and not only_counts
    inputs = code.inputs(list(collected.benchmarks)) if takes_inputs else {}
    plan = _plan(config, settings, collected, inputs, _judge_record(settings, collected, judge, only_counts))
    plan, policy = settle_gates(config, settings, collected, code, replace(with_masks(plan), warnings=warnings))

    if only_counts or not plan.benchmarks:
        earlier = map(replies_in, settings.earlier_folders)
        answered = {key for replies in earlier for key in replies if replies.answered(key)}
        return PreparedRun(plan=plan, policy=policy, model=model, judge=judge, answered=answered)

    saved = source.open_saved(plan, code, trusts_server=settings.options.trust_server)
    answered = set(saved.reusable if saved else ())
    if settings.resumed and settings.options.out:
        resumed = answered_before(plan, {request.key for request in collected.requests}, settings.options.out)
        answered |= resumed if model or not saved else set()
    return PreparedRun(
        plan=replace(plan, reused=len(answered), warnings=[*plan.warnings, *(saved.warnings if saved else ())]),
        policy=policy,
        model=model,
        judge=judge,
        saved=saved,
        inputs=inputs if model else {},
        answered=answered,
    )


def _check_ordinary_tests(config: pytest.Config, settings: Settings, collected: CollectedCases) -> None:
    if collected.bodies and config.getoption("dist", None) == "each":
        raise InputError("--dist=each would give a marked test a score in each worker. To repeat, use --eval-rollouts.")
    options = settings.options
    given = {"responses": options.responses, "max-cost": options.max_cost, "rpm": options.rpm}
    if collected.bodies and (option := next((name for name, value in given.items() if value), None)):
        raise InputError(
            f"--eval-{option} cannot apply to {collected.bodies[0].key.benchmark}, whose body makes its own calls. "
            "Leave out the option, or deselect that test."
        )


def _plan(
    config: pytest.Config, settings: Settings, collected: CollectedCases, inputs: ByExample, judge: JudgeRecord
) -> Plan:
    """All of the plan but its gates, and what it reuses."""
    options, cases, resumed = settings.options, settings.cases, settings.resumed
    provenance = settings.source.provenance(options)
    return Plan(
        **fields_of(provenance if collected.has_episodes else replace(provenance, max_turns=None)),
        timeout=options.timeout,
        price=options.price.get(UNNAMED),
        model_prices={model: price for model, price in options.price.items() if model != UNNAMED},
        benchmarks={name: _with_inputs(each, inputs.get(name)) for name, each in collected.benchmarks.items()},
        rollouts=cases.rollouts,
        examples=cases.examples,
        shard=cases.shard,
        only=bool(cases.only),
        stop_seed=cases.drawn_order.seed if cases.drawn_order else resumed.stop_seed if resumed else None,
        scoring=SCORING,
        **fields_of(judge),
        judge_price=options.judge_price,
        case_min=cases.case_min,
        hides_calls=cases.hide_calls,
        skipped_by_mark=collected.skipped_by_mark,
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        commit=_commit_at(config.rootpath),
    )


def _judge_record(
    settings: Settings, collected: CollectedCases, judge: ModelChoice | None, only_counts: bool
) -> JudgeRecord:
    """The judge that is asked, or else the one whose saved judgements answer every criterion."""
    if judge:
        name, sampling = judge.options.name, judge.options.sampling
        return JudgeRecord(
            judge=name,
            judge_digest=digest([name, sampling, judge.source, prompt_digest()]),
            judge_fingerprint=judge.fingerprint,
        )
    if only_counts:
        return JudgeRecord()
    earlier, record = settings.source.earlier, JudgeRecord()
    kept = earlier.versus_baseline if earlier else None
    baseline = None if settings.cases.only else settings.baseline.digest if settings.baseline else kept
    for benchmark in collected.benchmarks.values():
        if not (names := {name for name in benchmark.criteria if baseline or name not in benchmark.versus}):
            continue
        is_saved = earlier and earlier.judge and _was_judged(names, benchmark, earlier.benchmarks.get(benchmark.name))
        if not (earlier and is_saved) or (benchmark.versus and baseline not in (None, kept)):
            raise InputError(
                f"{benchmark.name} has criteria that no saved judgement answers: give a judge with --eval-judge"
            )
        record = part_of(earlier, JudgeRecord)
    return record


def _was_judged(names: Set[str], benchmark: PlannedBenchmark, earlier: PlannedBenchmark | None) -> bool:
    """Whether the earlier run asked each of these criteria of each example that it had."""
    return earlier is not None and all(
        benchmark.criterion(name, masked(question)) in earlier.criteria_of(then).values()
        for now, then in example_pairs(benchmark, earlier)
        for name, question in now.criteria.items()
        if name in names
    )


def _with_inputs(benchmark: PlannedBenchmark, inputs: Mapping[str, object] | None) -> PlannedBenchmark:
    if inputs is None:
        return benchmark
    examples = [replace(example, inputs_digest=digest(inputs[example.id])) for example in benchmark.examples]
    return replace(benchmark, examples=examples)


def _commit_at(root: Path) -> str | None:
    words = ["git", "rev-parse", "--verify", "--quiet", "--short=12", "HEAD"]
    try:
        return subprocess.run(words, cwd=root, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None
