"""The verdict on a run and the figures behind it. `summary.json` is a `Summary`, field for field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cutscore.runs.matching import Pairing
from cutscore.runs.records import FORMAT, EarlyStop
from cutscore.stats.intervals import Estimate

NOTABLE_FLIP_CHANCE = 0.05

Estimates = Mapping[str, Estimate]
"""By metric, `reward` first. A metric that applies to no scored case is absent."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Figures:
    """Estimates for a whole benchmark and for each of its slices."""

    metrics: Estimates
    slices: Mapping[str, Estimates]
    """By `TAG=VALUE`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Totals:
    """What the calls to one model took."""

    prompt_tokens: int | None
    """None, as is the next, where ordinary tests recorded no usage and no call of theirs was seen."""
    completion_tokens: int | None
    retries: int
    cost: float | None
    """At `--eval-price`, or else as the provider reports it. None where a response's cost is unknown."""
    calls: int = 0
    """Those that ordinary tests were seen to make."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Spent(Totals):
    """The model's totals, with the judge's apart."""

    judge: Totals | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Flips:
    """Paired examples, by how their mean reward moved."""

    worse: int
    better: int
    same: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Latency:
    """A percentile of a time, in seconds. The baseline's figure and the change are over the paired examples."""

    value: float
    baseline: float | None
    delta: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Variant:
    """What the cases of one variant took. A figure is None unless it is known of them all."""

    seconds: float | None
    """The mean for a case."""
    tokens: int | None
    cost: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Disagreement:
    """A case that people labelled otherwise than the judge."""

    benchmark: str
    id: str
    rollout: int
    criterion: str
    judge: bool | int
    """Yes or no, or the number on a scale, as is `people`."""
    people: bool | int


@dataclass(frozen=True, kw_only=True, slots=True)
class VersusTally:
    """How this run's responses fared against the baseline's on one `versus` criterion, in cases."""

    wins: int
    """The judge preferred this run's response in both orders."""
    ties: int
    """The responses were equal, or the judge called a tie, or the order decided."""
    losses: int
    """The judge preferred the baseline's response in both orders."""
    order_decided: int
    """Those of the ties in which the judge's verdict changed with the order of the two responses."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Uncounted:
    """What may have been paid for, and is missing from the totals."""

    responses: int
    """Those that came with no usage, or with no cost where the provider's costs are what counts."""
    timeouts: int
    known_cost: float | None
    """A floor under the bill. None with no price and no cost from the provider."""
    unpriced: Sequence[str] = ()
    """The models that an app called, and whose cost is unknown for want of a price."""


@dataclass(frozen=True, kw_only=True, slots=True)
class BenchmarkSummary:
    """One benchmark's counts and figures."""

    args: Mapping[str, Any]
    signature: str
    notes: Sequence[str]
    cases: int
    """Planned. Those that are neither scored nor errors did not run."""
    scored: int
    errors: int
    truncated: int
    unparsed: int
    failed: int
    """Scored cases whose test failed."""
    usage: Spent
    metrics: Estimates
    slices: Mapping[str, Estimates]
    baseline: Figures | None
    """The baseline's scores on the examples that both runs scored."""
    delta: Figures | None
    """The paired change from the baseline."""
    pairing: Pairing | None = None
    flips: Flips | None = None
    paired: Figures | None = None
    """This run's scores on the examples that `baseline` and `delta` cover, where it has others too."""
    unpaired: Figures | None = None
    """Its scores on those others."""
    improved: bool = False
    """Whether the reward is significantly above the baseline's."""
    unstable: int = 0
    """Examples whose rollouts gave different rewards."""
    versus: Mapping[str, VersusTally] = field(default_factory=dict)
    """By the name of each `versus` criterion. One that compared no case, as in a run with no baseline, is absent."""
    broken: Sequence[str] = ()
    """The examples that passed in the baseline, and now fail beyond chance."""
    unconfirmed: Sequence[str] = ()
    """Those that fell under a gate on `broken`, and whose rechecks were cut short."""
    flaky: Sequence[str] = ()
    """Those that both passed and failed in this run, rechecks included."""
    fixed: Sequence[str] = ()
    """Those that never passed in the baseline, and always pass now."""
    rechecks: int = 0
    variants: Mapping[str, Variant] = field(default_factory=dict)
    """By the name of each one's slice."""
    why_part: str | None = None
    """Why only a part of its tests ran."""


@dataclass(frozen=True, kw_only=True, slots=True)
class GateResult:
    """Whether one gate passed, and why."""

    gate: str
    value: float | None
    """What was compared; the change for `no_drop` and `no_rise`; None where the gate failed closed."""
    passed: bool
    reason: str
    """One line for people, with enough digits to show why."""
    p_value: float | None = None
    """For `no_drop` and `no_rise`, before Holm's correction."""
    flip_chance: float | None = None
    """The chance that running again would give the other result, for a gate on a mean's value with several rollouts."""
    settling_rollouts: int | None = None
    """From a chance of `NOTABLE_FLIP_CHANCE`: the rollouts that would bring it under that, if the mean stays."""
    settling_threshold: float | None = None
    """Likewise, the strictest threshold that the run would keep passing."""
    examples: Mapping[str, str] = field(default_factory=dict)
    """For a gate on `broken`, a sentence on each example that is broken or unconfirmed."""


@dataclass(frozen=True, kw_only=True, slots=True)
class BaselineSummary:
    """What the run was compared with."""

    model: str
    differences: Sequence[str]
    """What was not the same in both runs: model, prompts, sampling, rollouts."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ExamplesUsed:
    """How many examples an early stop used, and how many were planned, over all benchmarks."""

    used: int
    planned: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Summary:
    """A run's verdict, and every figure that the reports show."""

    format: int = FORMAT
    model: str
    complete: bool
    """Whether every planned case has a score or an error."""
    passed: bool | None
    """None for a shard and under `--eval-only`, which judge no gates."""
    stopped_early: ExamplesUsed | None = None
    early_stop: EarlyStop | None = None
    """The risk, the seed, and the benchmarks that were cut short. Their estimates have no intervals."""
    problems: Sequence[str]
    """Why the run fails, besides its gates."""
    warnings: Sequence[str]
    sampling: Mapping[str, Any]
    rollouts: int
    examples_limit: int | None = None
    """The value of `--eval-examples`."""
    shard: str | None
    baseline: BaselineSummary | None
    usage: Spent
    uncounted: Uncounted
    judge: str | None = None
    judge_uncounted: Uncounted | None = None
    reused: int
    """Responses that an earlier attempt or run had asked for."""
    tolerated: int
    """Failed requests, if they are within `--eval-max-errors`."""
    skipped: int = 0
    """Examples of ordinary tests that did not apply, by a mark or by `pytest.skip`."""
    benchmarks: Mapping[str, BenchmarkSummary]
    serving: Mapping[str, Mapping[str, Latency]] = field(default_factory=dict)
    """By benchmark and metric. It stands apart, as the only figures that differ between two equal runs."""
    disagreements: Sequence[Disagreement] = ()
    gates: Sequence[GateResult]
    needs_new_baseline: bool = False
    """Whether a gate failed because the baseline does not exist yet, or does not fit."""
    accept_options: Sequence[str] = ()
    """What `cutscore accept` needs besides the run's folder, where that command is called for."""
    not_applied: Sequence[str]
    """Gates that were left out, such as the ini file's whose benchmark was not selected."""
    why_not_applied: Mapping[str, str]
