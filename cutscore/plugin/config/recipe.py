"""What a process needs to build the run's cases. It is all that a worker learns of the settings."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from cutscore.core.arguments import build, draw_seed, needs_seed
from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError, suggest
from cutscore.plugin.config.misspellings import check_unselected
from cutscore.plugin.config.options import NAMED_FLAG
from cutscore.plugin.config.settings import Settings
from cutscore.runs.records import Shard
from cutscore.runs.run import PLAN_FILE, Run, read_plan

SEEDS_CACHE_KEY = "cutscore/seeds"
_ARGUMENT = re.compile(r"\s*(?:(?P<benchmark>[\w-]+)\.)?(?P<key>[\w-]+)\s*=(?P<value>.*)", re.DOTALL)


@dataclass(frozen=True, kw_only=True, slots=True)
class Argument:
    benchmark: str | None
    key: str
    value: str
    from_ini: bool

    def names(self, name: str, kind: type[Benchmark]) -> bool:
        return self.benchmark in (name, kind.name, *kind.aliases)


@dataclass(frozen=True, kw_only=True, slots=True)
class Recipe:
    named: Sequence[str]
    arguments: Sequence[Argument]
    examples: int | None
    rollouts: int
    shard: Shard | None
    case_min: float | None
    scores_saved: bool
    asks_server: bool
    only: Sequence[str]
    stop_seed: int | None
    """Of the drawn order, under `--eval-stop-early`."""
    recorded_seeds: Mapping[str, int]
    drawn_seed: int
    seed_needed_for: str | None
    """Why a drawn seed will not do, if it will not."""

    def build(self, name: str, kind: type[Benchmark], marked: Mapping[str, Any]) -> tuple[Benchmark, str | None]:
        """The benchmark, and where its seed came from if it had none. Flags win, then the ini, then the marker."""
        args = dict(marked)
        for argument in sorted(self.arguments, key=lambda argument: (not argument.from_ini, bool(argument.benchmark))):
            if argument.names(name, kind) or (argument.benchmark is None and argument.key in kind.model_fields):
                args[argument.key] = argument.value
        benchmark = build(kind, args, self.recorded_seeds.get(name, self.drawn_seed))
        if not needs_seed(kind, args):
            return benchmark, None
        if name not in self.recorded_seeds and self.seed_needed_for:
            raise InputError(f"{name} would draw a new seed, but {self.seed_needed_for}. Add --eval-arg={name}.seed=N.")
        return benchmark, "recorded" if name in self.recorded_seeds else "drawn"

    def check_arguments(self, selected: Mapping[str, type[Benchmark]], collected: Collection[str], root: Path) -> None:
        """Refuse an argument that goes nowhere. One from the ini may be for a benchmark that is not selected."""
        for argument in self.arguments:
            if argument.benchmark is None:
                known = {key for kind in selected.values() for key in kind.model_fields}
                if argument.key not in known:
                    advice = " In an ini file, write BENCHMARK.KEY=VALUE." if argument.from_ini else ""
                    raise InputError(
                        f"no selected benchmark ({', '.join(selected)}) has an argument {argument.key!r}. "
                        f"{suggest(argument.key, known)}{advice}"
                    )
            elif not any(argument.names(name, kind) for name, kind in selected.items()):
                what = f"the argument {argument.benchmark}.{argument.key}"
                check_unselected(
                    what, argument.benchmark, selected, collected, root=root, may_be_left_out=argument.from_ini
                )


def make_recipe(config: pytest.Config, settings: Settings, baseline: Run | None) -> Recipe:
    seed_needed_for = None
    if settings.shard:
        seed_needed_for = "all shards must build the same examples"
    elif settings.responses and not settings.responses.is_dir():
        seed_needed_for = "the saved responses answer the examples of one seed"
    return Recipe(
        named=config.getoption(NAMED_FLAG),
        arguments=[
            *(_parse_argument(text, from_ini=True) for text in settings.ini_arg),
            *(_parse_argument(text, from_ini=False) for text in settings.arg),
        ],
        examples=settings.examples,
        rollouts=settings.rollouts,
        shard=settings.shard,
        case_min=settings.case_min,
        scores_saved=bool(settings.responses and not settings.responses.is_dir()),
        asks_server=settings.asks_server,
        only=settings.only,
        stop_seed=_stop_seed(settings),
        recorded_seeds=_recorded_seeds(config, settings, baseline),
        drawn_seed=draw_seed(),
        seed_needed_for=seed_needed_for,
    )


def argument_text(key: str, value: Any) -> str:
    """A JSON value as `--eval-arg` takes it."""
    return f"{key}={value if isinstance(value, str) else json.dumps(value)}"


def _parse_argument(text: str, *, from_ini: bool) -> Argument:
    if not (match := _ARGUMENT.fullmatch(text)):
        raise InputError(f"--eval-arg={text} must look like KEY=VALUE or BENCHMARK.KEY=VALUE")
    value = match["value"].strip() if from_ini else match["value"]  # a flag's value may be a tab, or start with a space
    return Argument(benchmark=match["benchmark"], key=match["key"], value=value, from_ini=from_ini)


def _stop_seed(settings: Settings) -> int | None:
    if not settings.stop_early:
        return None
    seeds = [settings.stop_seed]
    if settings.resume and settings.out and (settings.out / PLAN_FILE).is_file():
        seeds.append(read_plan(settings.out).stop_seed)
    return next((seed for seed in seeds if seed is not None), draw_seed())


def _recorded_seeds(config: pytest.Config, settings: Settings, baseline: Run | None) -> dict[str, int]:
    """From the least to the most binding source."""
    seeds: dict[str, int] = {}
    if hasattr(config, "cache") and (config.getoption("lf") or settings.only):
        seeds |= config.cache.get(SEEDS_CACHE_KEY, {})
    folders = (settings.responses, settings.out if settings.resume else None)
    plans = [read_plan(folder) for folder in folders if folder and (folder / PLAN_FILE).is_file()]
    for plan in [baseline.plan, *plans] if baseline else plans:
        seeds |= {b.name: b.args["seed"] for b in plan.benchmarks.values() if isinstance(b.args.get("seed"), int)}
    return seeds
