"""Which cases run, and how their benchmarks are built. It is all that a worker learns of the settings."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutscore.core.arguments import build, needs_seed
from cutscore.core.benchmark import Benchmark
from cutscore.core.errors import InputError, suggest
from cutscore.plugin.config.gate_choice import why_absent
from cutscore.plugin.config.suites import Suite
from cutscore.runs.records import Shard

_ANSWERS_ONE_SEED = "the saved responses answer the examples of one seed"
_ARGUMENT = re.compile(r"\s*(?:(?P<benchmark>[\w-]+)\.)?(?P<key>[\w-]+)\s*=(?P<value>.*)", re.DOTALL)


@dataclass(frozen=True, kw_only=True, slots=True)
class Argument:
    """One `--eval-arg`."""

    benchmark: str | None
    key: str
    value: str
    from_ini: bool

    def is_for(self, name: str, kind: type[Benchmark]) -> bool:
        return self.benchmark in (name, kind.name, *kind.aliases)


@dataclass(frozen=True, slots=True)
class OnlyExamples:
    """`--eval-only`: these examples alone, with no verdict."""

    ids: Sequence[str]


@dataclass(frozen=True, kw_only=True, slots=True)
class DrawnOrder:
    """`--eval-stop-early`: the examples in a random order, until the gates are decided."""

    seed: int
    risk: float


@dataclass(frozen=True, kw_only=True, slots=True)
class CaseSettings:
    """What a process needs to collect and run the cases. Each worker is sent it."""

    named: Sequence[str]
    """The benchmarks on the line of `cutscore run`."""
    suites: Sequence[Suite]
    variant: str | None
    partial: bool
    arguments: Sequence[Argument]
    examples: int | None
    rollouts: int
    part: Shard | OnlyExamples | DrawnOrder | None
    """None for a whole run."""
    case_min: float | None
    body_timeout: float
    """For a body that runs ahead under `concurrent=True`."""
    hide_calls: bool
    has_responses: bool
    """False where only ordinary tests can run."""
    reads_file: bool
    """Whether the responses come from a file of the user's."""
    asks_server: bool
    calls_function: bool
    model_names: Sequence[str]
    """Of the model and the judge, which a worker must not take for secrets."""
    address_variables: Mapping[str, Sequence[str]]
    """For "model" and "judge", where it is at an endpoint, the names of the environment variables that it reads."""
    recorded_seeds: Mapping[str, int]
    """By benchmark, from an earlier run whose examples this one must build again."""
    drawn_seed: int
    """For any other benchmark that has no seed."""

    @property
    def shard(self) -> Shard | None:
        return self.part if isinstance(self.part, Shard) else None

    @property
    def only(self) -> Sequence[str]:
        return self.part.ids if isinstance(self.part, OnlyExamples) else ()

    @property
    def drawn_order(self) -> DrawnOrder | None:
        return self.part if isinstance(self.part, DrawnOrder) else None

    def build(self, name: str, kind: type[Benchmark], marked: Mapping[str, Any]) -> tuple[Benchmark, str | None]:
        """The benchmark, and where its seed came from if it had none. Flags win, then the ini, then the marker."""
        args = dict(marked)
        for argument in sorted(self.arguments, key=lambda argument: (not argument.from_ini, bool(argument.benchmark))):
            if argument.is_for(name, kind) or (argument.benchmark is None and argument.key in kind.model_fields):
                args[argument.key] = argument.value
        benchmark = build(kind, args, self.recorded_seeds.get(name, self.drawn_seed))
        if not needs_seed(kind, args):
            return benchmark, None
        if name not in self.recorded_seeds and (self.shard or self.reads_file):
            cause = "all shards must build the same examples" if self.shard else _ANSWERS_ONE_SEED
            raise InputError(f"{name} would draw a new seed, but {cause}. Add --eval-arg={name}.seed=N.")
        return benchmark, "recorded" if name in self.recorded_seeds else "drawn"

    def unused_arguments(self, selected: Mapping[str, type[Benchmark]], collected: Collection[str]) -> dict[str, str]:
        """The ini's arguments for benchmarks that are not selected, by benchmark. Refuses any other unused one."""
        unused = {}
        for argument in self.arguments:
            if argument.benchmark is None:
                known = {key for kind in selected.values() for key in kind.model_fields}
                if argument.key not in known:
                    advice = " In an ini file, write BENCHMARK.KEY=VALUE." if argument.from_ini else ""
                    raise InputError(
                        f"no selected benchmark ({', '.join(selected)}) has an argument {argument.key!r}. "
                        f"{suggest(argument.key, known)}{advice}"
                    )
            elif not any(argument.is_for(name, kind) for name, kind in selected.items()):
                unused[argument.benchmark] = text = f"{argument.benchmark}.{argument.key}"
                if not argument.from_ini:
                    raise InputError(f"the argument {text}{why_absent(argument.benchmark, selected, collected)}")
        return unused


def parse_argument(text: str, *, from_ini: bool) -> Argument:
    if not (match := _ARGUMENT.fullmatch(text)):
        raise InputError(f"--eval-arg={text} must look like KEY=VALUE or BENCHMARK.KEY=VALUE")
    value = match["value"].strip() if from_ini else match["value"]  # a flag's value may be a tab, or start with a space
    return Argument(benchmark=match["benchmark"], key=match["key"], value=value, from_ini=from_ini)
