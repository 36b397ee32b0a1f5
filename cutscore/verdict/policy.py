"""What a run is held to, checked against its plan before any request is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cutscore.core.errors import InputError
from cutscore.runs.matching import changed_examples, count_examples
from cutscore.runs.records import Plan, PlannedBenchmark
from cutscore.runs.run import Run
from cutscore.verdict.gates import Gate, check_gate, parse_gate


@dataclass(frozen=True, kw_only=True)
class Policy:
    gates: Sequence[Gate] = ()
    not_applied: Mapping[str, str] = field(default_factory=dict)
    """Why each gate that is left out is left out."""
    warnings: Sequence[str] = ()
    baseline: Run | None = None
    max_errors: int = 0
    price: tuple[float, float] | None = None
    """Per million prompt and completion tokens."""

    def unwatched(self, plan: Plan) -> list[str]:
        """The benchmarks whose default `reward.no_drop` gave way to paired gates that let the whole reward fall."""
        paired = [gate for gate in self.gates if gate.paired]
        gated = {gate.benchmark for gate in paired}
        floors = [gate for gate in paired if gate.bound is None or gate.bound.is_floor]
        watched = {gate.benchmark for gate in floors if gate.metric == "reward" and not gate.slice}
        return [name for name in plan.benchmarks if self.baseline and name in gated - watched]


def checked_gates(plan: Plan, gates: Sequence[Gate], baseline: Run | None, max_errors: int) -> list[Gate]:
    """The gates, each once, with the `no_drop` that a baseline brings to each of its benchmarks with no paired gate."""
    chosen = list({gate.text: gate for gate in gates}.values())
    for gate in chosen:
        if benchmark := plan.benchmarks.get(gate.benchmark):
            # A shard judges nothing, so the baseline may come with `merge`.
            check_gate(gate, benchmark, has_baseline=baseline is not None or plan.shard is not None)
    if baseline:
        for benchmark in plan.benchmarks.values():
            _check_baseline(benchmark, baseline, max_errors)
        for name in {**plan.benchmarks, **baseline.plan.benchmarks}:
            if not any(gate.paired and gate.benchmark == name for gate in chosen):
                chosen.append(parse_gate(f"{name}.reward.no_drop"))
    return chosen


def _check_baseline(benchmark: PlannedBenchmark, baseline: Run, max_errors: int) -> None:
    name, refusal = benchmark.name, f"{baseline.path} cannot be the baseline"
    if not (earlier := baseline.plan.benchmarks.get(name)):
        raise InputError(f"{refusal}: it has no {name}, only {', '.join(baseline.plan.benchmarks)}")
    if baseline.early_stop and name in baseline.early_stop.used:
        raise InputError(f"{refusal}: it stopped early. Finish it with --eval-resume, without --eval-stop-early.")
    if earlier.signature != benchmark.signature:
        raise InputError(
            f"{refusal}: its signature is {earlier.signature!r} and this run's is {benchmark.signature!r}, "
            "so their scores mean different things"
        )
    other_args = ", ".join(
        f"{key}={value!r}" for key, value in earlier.args.items() if benchmark.args.get(key) != value
    )
    hint = f" It ran with {other_args}." if other_args else ""
    results = list(baseline.results_of(name))
    held = {result.id for result in results}
    if missing := [example.id for example in benchmark.examples if example.id not in held]:
        raise InputError(f"{refusal}: it has no result for {count_examples(missing)} of {name}.{hint}")
    if changed := changed_examples(benchmark, earlier, "digest"):
        raise InputError(f"{refusal}: the content of {count_examples(changed)} of {name} differs.{hint}")
    planned = {example.id for example in benchmark.examples}
    results = [result for result in results if result.id in planned]
    if gone := {label for r in results for pair in r.labels for label in pair if label} - set(benchmark.classes):
        raise InputError(
            f"{refusal}: {name} no longer has the class {min(gone)!r}; score it again with --eval-responses"
        )
    if (errors := sum(result.error is not None for result in results)) > max_errors:
        raise InputError(
            f"{refusal}: {errors} of its {name} cases are errors. Finish it with --eval-resume, or allow them with "
            f"--eval-max-errors={errors}, which counts them against this run."
        )
