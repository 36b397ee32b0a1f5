"""What a run is held to, checked against its plan before any request is sent."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cutscore.core.errors import InputError
from cutscore.core.grading import TOLERANCE
from cutscore.runs.baselines import why_not_comparable
from cutscore.runs.labels import Label
from cutscore.runs.matching import count_examples, lacks_metric, paired_ids, pairing_of, scoring_differences
from cutscore.runs.records import Plan, PlannedBenchmark
from cutscore.runs.run import Run
from cutscore.verdict.gates import Gate, check_gate, parse_gate
from cutscore.verdict.metric_kinds import Passing, source_of


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The gates, baseline and allowances by which `verdict_of` judges a run."""

    gates: Sequence[Gate] = ()
    not_applied: Mapping[str, str] = field(default_factory=dict)
    """Why each gate that is left out is left out."""
    warnings: Sequence[str] = ()
    baseline: Run | None = None
    labels: Sequence[Label] = ()
    max_errors: int = 0
    price: tuple[float, float] | None = None
    """Per million prompt and completion tokens."""


def checked_gates(
    plan: Plan,
    gates: Sequence[Gate],
    baseline: Run | None,
    max_errors: int,
    min_paired: float = 0.8,
    *,
    lost_baseline: bool = False,
) -> list[Gate]:
    """The gates, each once, with the `no_drop` that a baseline brings. Raises `InputError` for one that cannot apply.

    With `lost_baseline` the run had a baseline that is not at hand, and the gates that need it will fail.
    """
    chosen = list({gate.text: gate for gate in gates}.values())
    for gate in chosen:
        if benchmark := plan.benchmarks.get(gate.benchmark):
            # A shard judges nothing, so the baseline may come with `merge`.
            has_baseline = bool(baseline or plan.shard or lost_baseline)
            check_gate(gate, benchmark, has_baseline=has_baseline, rollouts=plan.rollouts)
    if baseline or lost_baseline:
        guarded = {gate.benchmark for gate in chosen if _guards_reward(gate)}
        names = {**plan.benchmarks, **(baseline.plan.benchmarks if baseline else {})}
        chosen += [parse_gate(f"{name}.reward.no_drop") for name in names if name not in guarded]
    if baseline:
        for benchmark in plan.benchmarks.values():
            _check_baseline(plan, benchmark, baseline, max_errors, min_paired)
        if cause := why_not_comparable(baseline, plan):
            raise InputError(f"{baseline.path} cannot be the baseline: {cause}")
        for gate in chosen:
            if (benchmark := plan.benchmarks.get(gate.benchmark)) and gate.compares_runs(benchmark):
                _check_pairs(gate, plan, baseline, min_paired)
    return chosen


def _guards_reward(gate: Gate) -> bool:
    """Whether it fails when the whole benchmark's reward falls far enough from the baseline's."""
    return gate.paired and gate.wants_more and gate.metric == "reward" and not gate.slice


def _check_baseline(plan: Plan, benchmark: PlannedBenchmark, baseline: Run, max_errors: int, min_paired: float) -> None:
    name, refusal = benchmark.name, f"{baseline.path} cannot be the baseline"
    if not (earlier := baseline.plan.benchmarks.get(name)):
        raise InputError(f"{refusal}: it has no {name}, only {', '.join(baseline.plan.benchmarks)}")
    if baseline.early_stop and name in baseline.early_stop.used:
        raise InputError(f"{refusal}: it stopped early. Finish it with --eval-resume, without --eval-stop-early.")
    if difference := next(scoring_differences(benchmark, earlier), None):
        raise InputError(f"{refusal}: {difference}. Make a new one, or score it again with --eval-responses.")
    other_args = ", ".join(
        f"{key}={value!r}" for key, value in earlier.args.items() if benchmark.args.get(key) != value
    )
    hint = f" It ran with {other_args}." if other_args else ""
    results = list(baseline.results_of(name))
    held = {result.id for result in results}
    unscored = {example.id for example in earlier.examples} - held
    if missing := [example.id for example in benchmark.examples if example.id in unscored]:
        raise InputError(
            f"{refusal}: it has no result for {count_examples(missing)} of {name}. Finish it with --eval-resume."
        )
    pairing = pairing_of(benchmark, earlier)
    if _too_few(pairing.paired, len(benchmark.examples), min_paired):
        raise InputError(
            f"{refusal}: only {pairing.paired:,} of {name}'s {len(benchmark.examples):,} examples pair with it "
            f"({pairing.new:,} are new, and the content of {pairing.changed:,} differs).{hint} "
            + _remedy(baseline, min_paired)
        )
    paired = paired_ids(plan, baseline.plan, name)
    results = [result for result in results if result.id in paired]
    if gone := {label for r in results for pair in r.labels for label in pair if label} - set(benchmark.classes):
        raise InputError(
            f"{refusal}: {name} no longer has the class {min(gone)!r}; score it again with --eval-responses"
        )
    if (errors := sum(result.error is not None for result in results)) > max_errors:
        raise InputError(
            f"{refusal}: {errors} of its {name} cases are errors. Finish it with --eval-resume, or allow them with "
            f"--eval-max-errors={errors}, which counts them against this run."
        )


def _check_pairs(gate: Gate, plan: Plan, baseline: Run, min_paired: float) -> None:
    benchmark, refusal = plan.benchmarks[gate.benchmark], f"gate {gate.text!r}"
    if (passing := Passing.named(gate.metric)) and passing.tries > baseline.plan.rollouts:
        raise InputError(f"{refusal}: it needs {passing.tries} rollouts, and the baseline has {baseline.plan.rollouts}")
    covered = {example.id for example in benchmark.examples if gate.covers(example)}
    paired = covered & paired_ids(plan, baseline.plan, gate.benchmark, source_of(gate.metric))
    if not _too_few(len(paired), len(covered), min_paired):
        _check_kept(gate, paired, benchmark, baseline, min_paired)
        return
    if lacks_metric(benchmark, baseline.plan.benchmarks[gate.benchmark], gate.metric):
        cause = f", which has no {gate.metric}"
    elif paired != covered & paired_ids(plan, baseline.plan, gate.benchmark):
        cause = f", whose {gate.metric} came from another judge or criterion"
    else:
        cause = ""
    raise InputError(
        f"{refusal}: only {len(paired):,} of its {len(covered):,} examples pair with {baseline.path}{cause}. "
        + _remedy(baseline, min_paired)
    )


def _check_kept(gate: Gate, paired: set[str], benchmark: PlannedBenchmark, baseline: Run, min_paired: float) -> None:
    """Refuse a run that has dropped too many of the baseline's examples, which may be those that would fail."""
    earlier = {example.id for example in baseline.plan.benchmarks[benchmark.name].examples if gate.covers(example)}
    kept = earlier & {*paired, *benchmark.other_ids}
    if earlier and _too_few(len(kept), len(earlier), min_paired):
        raise InputError(
            f"gate {gate.text!r}: only {len(kept):,} of the {len(earlier):,} examples that it has in {baseline.path} "
            "are still there, unchanged. " + _remedy(baseline, min_paired)
        )


def _too_few(paired: int, planned: int, min_paired: float) -> bool:
    return paired / planned < min_paired - TOLERANCE


def _remedy(baseline: Run, min_paired: float) -> str:
    if baseline.plan.model.startswith(("responses:", "column:")):  # nothing was asked, so nothing is to be saved
        return f"--eval-min-paired is {min_paired:g}. Make a new baseline, by running it again with another --eval-out"
    folder = baseline.path if baseline.path.is_dir() else "BASELINE"  # a run's copy of one is a file
    words = [f"--eval-responses={folder}", f"--eval-model={baseline.plan.model}", "--eval-out=NEW_BASELINE"]
    return (
        f"--eval-min-paired is {min_paired:g}. To refresh the baseline, asking only for what it lacks, run its "
        f"benchmarks with {shlex.join(words)}"
    )
