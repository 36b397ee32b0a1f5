"""Reads the command line once, into settings that cannot contradict each other."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from cutscore.core.arguments import draw_seed
from cutscore.core.errors import InputError
from cutscore.core.redaction import note_names
from cutscore.models.choices import EndpointChoice, ModelChoice, choose_model
from cutscore.models.model import ModelOptions
from cutscore.plugin.config.case_settings import CaseSettings, DrawnOrder, OnlyExamples, parse_argument
from cutscore.plugin.config.gate_choice import choose_baseline
from cutscore.plugin.config.option_values import OptionValues, read_options
from cutscore.plugin.config.options import NAMED_FLAG
from cutscore.plugin.config.sources import COLUMN_PREFIX, Source, read_source
from cutscore.plugin.config.suites import read_suites
from cutscore.runs.baselines import open_copy
from cutscore.runs.records import Plan, Shard
from cutscore.runs.run import PLAN_FILE, Run, read_plan
from cutscore.runs.spending import UNNAMED
from cutscore.verdict.gates import parse_gate

SEEDS_CACHE_KEY = "cutscore/seeds"
"""Where pytest's cache has the last run's drawn seeds, for `--lf` and `--eval-only`."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that the user asked of a run. Only the controller has it; a worker gets `cases` alone."""

    options: OptionValues
    source: Source
    judge: ModelChoice | None
    cases: CaseSettings
    baseline: Run | None
    resumed: Plan | None
    """The plan in `--eval-out`, if this run continues it."""

    @property
    def earlier_folders(self) -> list[Path]:
        """The run folders from which this run takes responses and judgements."""
        return [folder for folder in (self.options.out if self.resumed else None, self.source.folder) if folder]


def read_settings(config: pytest.Config) -> Settings:
    """Raises `InputError` for whatever is wrong before any benchmark is loaded."""
    options = read_options(config)
    note_names(options.model, options.judge)
    source = read_source(options, _model(options, config.rootpath))
    judge = _judge(options, config.rootpath)
    out = options.out
    if options.resume and not out:
        raise InputError("--eval-resume needs --eval-out=DIR, the run to continue")
    if options.resume and options.responses and not (source.model or judge):
        raise InputError("--eval-resume continues asking a model; saved responses are scored into a new folder")
    resumed = read_plan(out) if out and options.resume and (out / PLAN_FILE).is_file() else None

    note_names(*(parse_gate(gate).benchmark for gate in (*options.gate, *options.ini_gate)))
    if out and options.baseline and options.baseline.resolve() == out.resolve():
        raise InputError(f"{out} cannot be both the baseline and this run's folder")
    baseline = choose_baseline(options, open_copy(out, resumed) if out and resumed else None, can_rescore=True)

    earlier_plans = [plan for plan in (baseline and baseline.plan, source.earlier, resumed) if plan]
    return Settings(
        options=options,
        source=source,
        judge=judge,
        cases=_case_settings(config, options, source, judge, resumed, _recorded_seeds(config, options, earlier_plans)),
        baseline=None if options.only else baseline,  # the ini's has still given its seeds
        resumed=resumed,
    )


def _model(options: OptionValues, root: Path) -> ModelChoice | None:
    if options.model is None or options.model.startswith(COLUMN_PREFIX):
        return None
    limits = {"max_tokens": options.max_tokens, "temperature": options.temperature}
    return choose_model(
        ModelOptions(
            role="model",
            name=options.model,
            root=root,
            base_url=options.base_url,
            key_variable=options.api_key_var,
            headers=options.header,
            stream=options.stream,
            trusts_server=options.trust_server,
            sampling={**options.sampling, **{key: value for key, value in limits.items() if value is not None}},
            price=options.price.get(options.model) or options.price.get(UNNAMED),
            concurrency=options.concurrency,
            timeout=options.timeout,
        )
    )


def _judge(options: OptionValues, root: Path) -> ModelChoice | None:
    if options.judge is None:
        return None
    if options.judge.startswith(COLUMN_PREFIX):
        raise InputError("--eval-judge takes an endpoint's model, local or a python: function, not a column")
    shares_server = options.judge_base_url is None
    return choose_model(
        ModelOptions(
            role="judge",
            name=options.judge,
            root=root,
            base_url=options.base_url if shares_server else options.judge_base_url,
            key_variable=options.judge_api_key_var or (options.api_key_var if shares_server else None),
            headers=[*(options.header if shares_server else ()), *options.judge_header],
            takes_default_key=shares_server,
            trusts_server=options.trust_server,
            sampling=options.judge_sampling,
            price=options.judge_price,
            concurrency=options.judge_concurrency or options.concurrency,
            timeout=options.timeout,
        )
    )


def _case_settings(
    config: pytest.Config,
    options: OptionValues,
    source: Source,
    judge: ModelChoice | None,
    resumed: Plan | None,
    seeds: dict[str, int],
) -> CaseSettings:
    case_min = resumed.case_min if resumed and options.case_min is None else options.case_min
    if options.stop_early and (options.shard or case_min is not None):
        other = "--eval-shard, which judges no gates" if options.shard else "--eval-case-min, which needs every case"
        raise InputError(f"--eval-stop-early cannot go with {other}")
    return CaseSettings(
        named=config.getoption(NAMED_FLAG),
        suites=read_suites(config, options),
        variant=options.variant,
        partial=options.partial,
        arguments=[
            *(parse_argument(text, from_ini=True) for text in options.ini_arg),
            *(parse_argument(text, from_ini=False) for text in options.arg),
        ],
        examples=options.examples,
        rollouts=options.rollouts,
        part=_part(options, resumed),
        case_min=case_min,
        body_timeout=options.timeout,
        hide_calls=options.hide_calls,
        has_responses=bool(options.model or options.responses),
        reads_file=bool(source.file),
        asks_server=bool(source.model and not source.model.is_function),
        calls_function=bool(source.model and source.model.is_function),
        model_names=list(filter(None, [options.model, options.judge])),
        address_variables={
            each.options.role: each.variables() for each in (source.model, judge) if isinstance(each, EndpointChoice)
        },
        recorded_seeds=seeds,
        drawn_seed=draw_seed(),
    )


def _part(options: OptionValues, resumed: Plan | None) -> Shard | OnlyExamples | DrawnOrder | None:
    if options.only:
        return OnlyExamples(options.only)
    if options.stop_early:
        seeds = (options.stop_seed, resumed.stop_seed if resumed else None, draw_seed())
        return DrawnOrder(seed=next(seed for seed in seeds if seed is not None), risk=options.stop_risk)
    return options.shard


def _recorded_seeds(config: pytest.Config, options: OptionValues, plans: list[Plan]) -> dict[str, int]:
    """The seed of each benchmark in these plans, or in pytest's cache. A later plan's wins."""
    seeds: dict[str, int] = {}
    if hasattr(config, "cache") and (config.getoption("lf") or options.only):
        seeds |= config.cache.get(SEEDS_CACHE_KEY, {})
    for plan in plans:
        seeds |= {b.name: b.args["seed"] for b in plan.benchmarks.values() if isinstance(b.args.get("seed"), int)}
    return seeds
