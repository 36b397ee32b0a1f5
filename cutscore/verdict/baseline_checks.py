"""Whether a baseline can stand beside a run: its scores compare, and enough of the examples pair."""

from dataclasses import replace
from typing import NamedTuple

from cutscore.core.escaping import shell_command
from cutscore.core.grading import TOLERANCE
from cutscore.runs.baselines import why_outdated
from cutscore.runs.matching import changed_scoring_rules, count_examples, lacks_metric, paired_ids, pairing_of
from cutscore.runs.records import SCORING, Plan
from cutscore.runs.run import Run
from cutscore.verdict.gates import Gate
from cutscore.verdict.metric_kinds import Passing, kind_of, source_of


class Mismatch(NamedTuple):
    """Why a baseline cannot serve a gate, and what would mend that."""

    cause: str
    """A clause on the baseline, which it calls "it"."""
    remedy: str


def incomparable(plan: Plan, name: str, baseline: Run, max_errors: int, moved_by_user: str | None) -> Mismatch | None:
    """Why none of the baseline's scores of this benchmark may be compared with the run's."""
    benchmark = plan.benchmarks[name]
    if not (earlier := baseline.plan.benchmarks.get(name)):
        return Mismatch(f"it has no {name}, only {', '.join(baseline.plan.benchmarks)}", "Make a new one.")
    if baseline.is_cut_short(name):
        return Mismatch("it stopped early", "Finish it with --eval-resume, without --eval-stop-early.")
    if difference := changed_scoring_rules(benchmark, earlier):
        return Mismatch(difference, "Make a new one, or score it again with --eval-responses.")
    if baseline.plan.scoring > plan.scoring:
        advice = "Upgrade cutscore" if baseline.plan.scoring > SCORING else "Score the run again with --eval-responses"
        return Mismatch("it was scored with corrections that this run lacks", f"{advice}.")
    if moved_by_user:
        return Mismatch(f"it scores otherwise today: {moved_by_user}", _how_to_rescore(baseline))
    if outdated := why_outdated(baseline, plan, name):
        return Mismatch(outdated, _how_to_rescore(baseline))

    results = list(baseline.results_of(name))
    unscored = {key.id for key in replace(baseline.plan, shard=None).cases_of(earlier)}
    unscored -= {result.id for result in results}
    if missing := [example.id for example in benchmark.examples if example.id in unscored]:
        return Mismatch(f"it has no result for {count_examples(missing)} of {name}", "Finish it with --eval-resume.")
    paired = paired_ids(plan, baseline.plan, name)
    results = [result for result in results if result.id in paired]
    if gone := {label for r in results for pair in r.labels for label in pair if label} - set(benchmark.classes):
        return Mismatch(f"{name} no longer has the class {min(gone)!r}", "Score it again with --eval-responses.")
    if (errors := sum(result.error is not None for result in results)) > max_errors:
        return Mismatch(
            f"{errors} of its {name} cases are errors",
            f"Finish it with --eval-resume, or allow them with --eval-max-errors={errors}, which counts them "
            "against this run.",
        )
    return None


def too_few_pairs(plan: Plan, name: str, baseline: Run, min_paired: float) -> Mismatch | None:
    """Whether too many of the benchmark's examples are new or changed."""
    benchmark, earlier = plan.benchmarks[name], baseline.plan.benchmarks[name]
    pairing = pairing_of(benchmark, earlier)
    if not _too_few(pairing.paired, len(benchmark.examples), min_paired):
        return None
    cause = (
        f"only {pairing.paired:,} of {name}'s {len(benchmark.examples):,} examples pair with it "
        f"({pairing.new:,} are new, and the content of {pairing.changed:,} differs)"
    )
    if other_args := [f"{key}={value!r}" for key, value in earlier.args.items() if benchmark.args.get(key) != value]:
        cause += f"; it ran with {', '.join(other_args)}"
    return Mismatch(cause, _how_to_refresh(baseline, name, min_paired))


def too_few_for_gate(gate: Gate, plan: Plan, baseline: Run, min_paired: float) -> Mismatch | None:
    """The same for the slice and the metric of a paired gate, and for the baseline's examples that are gone."""
    benchmark, earlier = plan.benchmarks[gate.benchmark], baseline.plan.benchmarks[gate.benchmark]
    if not kind_of(benchmark, gate.metric):
        return Mismatch(f"it has the criterion {gate.metric}, and this run has not", "Make a new one.")
    if (passing := Passing.named(gate.metric)) and passing.tries > baseline.plan.rollouts:
        return Mismatch(f"{gate.metric} needs {passing.tries} rollouts, and it has {baseline.plan.rollouts}", "")
    if gate.metric in benchmark.versus and plan.versus_baseline != baseline.digest:
        return Mismatch(
            f"the judge was not shown its responses for {gate.metric}",
            "To compare with them, run the benchmark with --eval-baseline and --eval-judge; --eval-responses=RUN "
            "spares the model's requests.",
        )
    remedy = _how_to_refresh(baseline, gate.benchmark, min_paired)
    covered = {example.id for example in benchmark.examples if gate.covers(example)}
    paired = covered & paired_ids(plan, baseline.plan, gate.benchmark, source_of(gate.metric))
    if _too_few(len(paired), len(covered), min_paired):
        cause = f"only {len(paired):,} of the gate's {len(covered):,} examples pair with it"
        if lacks_metric(benchmark, earlier, gate.metric):
            cause += f", as it has no {gate.metric}"
        elif paired != covered & paired_ids(plan, baseline.plan, gate.benchmark):
            cause += f", as its {gate.metric} came from another judge or criterion"
        return Mismatch(cause, remedy)
    # Those that were deleted may be those that would fail.
    before = {example.id for example in earlier.examples if gate.covers(example)}
    kept = before & {*paired, *benchmark.other_ids}
    if before and _too_few(len(kept), len(before), min_paired):
        return Mismatch(f"only {len(kept):,} of the {len(before):,} examples that it has for the gate remain", remedy)
    return None


def _too_few(paired: int, planned: int, min_paired: float) -> bool:
    return paired < (min_paired - TOLERANCE) * planned


def _how_to_refresh(baseline: Run, name: str, min_paired: float) -> str:
    lead = f"--eval-min-paired is {min_paired:g}."
    plan = baseline.plan
    is_file = plan.model.startswith("responses:") and not plan.origin  # a model of the Responses API has an address
    if is_file or plan.model.startswith("column:") or plan.benchmarks[name].is_ordinary_test:
        return f"{lead} Make a new baseline, by running it again with another --eval-out"  # no request would be saved
    folder = baseline.path if baseline.path.is_dir() else "BASELINE"  # a run's copy of one is a file
    words = [f"--eval-responses={folder}", f"--eval-model={baseline.plan.model}", "--eval-out=NEW_BASELINE"]
    options = shell_command(words)
    return f"{lead} To refresh the baseline, asking only for what it lacks, run its benchmarks with {options}"


def _how_to_rescore(baseline: Run) -> str:
    return (
        f"If today's scores are right, run its benchmarks with --eval-responses={baseline.path} "
        "--eval-out=NEW_BASELINE, which makes no request. If the ini file names it, also give pytest -o eval_baseline= "
        "to clear that key."
    )
