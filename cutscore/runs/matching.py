"""The one comparison of two plans: for baselines, resuming, merging, saved responses and reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cutscore.core.criteria import Criterion, Versus
from cutscore.core.plurals import listed
from cutscore.runs.records import Plan, PlannedBenchmark, PlannedExample
from cutscore.stats.formulas import Formula

_EXAMPLE_PARTS = {
    "digest": "the content",
    "prompt_digest": "the prompt",
    "inputs_digest": "the `inputs` mapping",
    "criteria": "a criterion",
}
_JUDGE_PARTS = "sampling, prompt or code"

Pair = tuple[PlannedExample, PlannedExample]
"""An example as it is, and as it was."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Pairing:
    """What became of a benchmark's examples between two plans."""

    paired: int
    new: int
    changed: int
    removed: int
    edited: int = 0
    """Those of the paired whose parameters changed, and that pair by their explicit id."""


def obstacles_to_resuming(plan: Plan, other: Plan) -> Iterator[str]:
    """The changes that make an earlier plan's responses and judgements unfit for this one."""
    yield from _model_differences(plan, other)
    if plan.has_ordinary_tests and plan.hides_calls != other.hides_calls:  # the folder would hold some of their text
        yield _changed("--eval-hide-calls", plan.hides_calls, other.hides_calls)
    for name, benchmark, earlier in _shared(plan, other):
        yield from _argument_differences(benchmark, earlier)
        if rules := changed_scoring_rules(benchmark, earlier):
            yield rules
        if benchmark.fingerprint != earlier.fingerprint:
            yield f"the code of {name} differs: its file, a conftest.py or a module that they import"
        both_judged = benchmark.criteria and earlier.criteria
        for part, what in _EXAMPLE_PARTS.items():
            if (both_judged or part != "criteria") and (changed := _changed_examples(benchmark, earlier, part)):
                yield f"{what} of {count_examples(changed)} of {name} differs"
        if both_judged and plan.judge != other.judge:
            yield _changed("the judge", plan.judge, other.judge)
        elif both_judged and plan.judge_identity != other.judge_identity:
            yield f"the judge's {_JUDGE_PARTS} differs"


def obstacles_to_refreshing(plan: Plan, other: Plan) -> Iterator[str]:
    """The changed settings that forbid a refresh. New examples and another judge are allowed."""
    yield from _model_differences(plan, other)
    for _, benchmark, earlier in _shared(plan, other):
        if not _changed_examples(benchmark, earlier, "criteria"):  # which an argument may hold
            yield from _argument_differences(benchmark, earlier)
        if rules := changed_scoring_rules(benchmark, earlier):
            yield rules


def obstacles_to_merging(plan: Plan, other: Plan) -> Iterator[str]:
    """The changes that show that two shards were not cut from one run."""
    for what, ours, theirs in [
        ("number of shards", plan.shard and plan.shard.count, other.shard and other.shard.count),
        ("number of rollouts", plan.rollouts, other.rollouts),
        ("value of --eval-case-min", plan.case_min, other.case_min),
        ("revision of cutscore's scoring", plan.scoring, other.scoring),
        ("list of benchmarks", sorted(plan.benchmarks), sorted(other.benchmarks)),
        ("fingerprint of the function's code", plan.fingerprint, other.fingerprint),
        ("baseline that the judge compared with", plan.versus_baseline, other.versus_baseline),
    ]:
        if ours != theirs:
            yield _changed(f"the {what}", ours, theirs)
    yield from obstacles_to_resuming(plan, other)
    for name, benchmark, earlier in _shared(plan, other):
        if benchmark.signature != earlier.signature or _changed_examples(benchmark, earlier, "scorer_digest"):
            yield f"{name} was scored by other code, or from other cells"
        elif benchmark.examples != earlier.examples:
            yield f"{name} has other examples ({len(benchmark.examples)} here and {len(earlier.examples)} there)"
        elif replace(benchmark, other_ids=earlier.other_ids) != earlier:
            yield f"{name} declares other metrics, classes or notes"


def changes_since_baseline(plan: Plan, other: Plan) -> Iterator[str]:
    """The changes that a baseline allows, and that may explain why a score moved."""
    for what, before, now in [
        ("model", other.model, plan.model),
        ("sampling", other.sampling, plan.sampling),
        ("streaming", other.stream, plan.stream),
        ("rollouts", other.rollouts, plan.rollouts),
        ("turn limit", other.max_turns, plan.max_turns),
        ("judge", other.judge, plan.judge),
    ]:
        if before != now:
            yield f"{what}: {before} before, {now} now"
    if other.judge == plan.judge and not _has_same_judge(plan, other):
        yield f"judge: its {_JUDGE_PARTS} differs"
    for name, benchmark, earlier in _shared(plan, other):
        pairs = paired_examples(benchmark, earlier)
        paired = {now.id for now, _ in pairs}
        yield from (f"{name}: {change}" for change in _changes_to_tests(pairs))
        for part in ("inputs_digest", "criteria"):
            if changed := [id_ for id_ in _changed_examples(benchmark, earlier, part) if id_ in paired]:
                yield f"{name}: {_EXAMPLE_PARTS[part]} of {count_examples(changed)} differs"


def changed_scoring_rules(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> str | None:
    """A sentence that names the parts of the two signatures that differ, if any do."""
    ours, theirs = _scoring_rules(benchmark), _scoring_rules(earlier)
    if ours == theirs:
        return None
    here = ", ".join(part for part in ours if part not in theirs) or "no such setting"
    there = ", ".join(part for part in theirs if part not in ours) or "no such setting"
    return f"{benchmark.name} is scored by other rules ({here} here, and {there} there)"


def example_pairs(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> list[Pair]:
    """Each example whose id both hold."""
    before = {example.id: example for example in earlier.examples}
    return [(example, before[example.id]) for example in benchmark.examples if example.id in before]


def paired_examples(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> list[Pair]:
    """Each example that both hold with the same input and target."""
    return [pair for pair in example_pairs(benchmark, earlier) if is_same_example(*pair)]


def is_same_example(now: PlannedExample, then: PlannedExample) -> bool:
    """Whether it has the same input and target, however it is worded."""
    return now.digest == then.digest and not now.cells_differ(then)


def is_still_answered(now: PlannedExample, then: PlannedExample) -> bool:
    """Whether the model was asked then what it would be asked now, so that its response can be scored again."""
    return (then.prompt_digest, then.inputs_digest) == (now.prompt_digest, now.inputs_digest)


def pairing_of(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> Pairing:
    in_both = example_pairs(benchmark, earlier)
    pairs = [pair for pair in in_both if is_same_example(*pair)]
    still_there = {*(example.id for example in benchmark.examples), *benchmark.other_ids}
    return Pairing(
        paired=len(pairs),
        new=len(benchmark.examples) - len(in_both),
        changed=len(in_both) - len(pairs),
        removed=0 if benchmark.why_part else sum(example.id not in still_there for example in earlier.examples),
        edited=len(_edited_ids(pairs)),
    )


def with_examples_beyond_limit(plan: Plan, other: Plan) -> Plan:
    """The plan with its `other_ids`, for a baseline that comes when the benchmarks can no longer be asked for them.

    Where `--eval-examples` cut one short, the baseline's examples after the last that both have are beyond that limit.
    """
    benchmarks = dict(plan.benchmarks)
    for name, benchmark, earlier in _shared(plan, other):
        own = {example.id for example in benchmark.examples}
        ids = [example.id for example in earlier.examples]
        end = max((place + 1 for place, id_ in enumerate(ids) if id_ in own), default=0)
        benchmarks[name] = replace(benchmark, other_ids=ids[end:] if len(own) == plan.examples else ())
    return replace(plan, benchmarks=benchmarks)


def paired_ids(plan: Plan, other: Plan, name: str, metric: str | None = None) -> set[str]:
    """The examples that both plans have with the same input and target. Given a metric, those that it compares on."""
    benchmark, earlier = plan.benchmarks[name], other.benchmarks[name]
    if metric and lacks_metric(benchmark, earlier, metric):
        return set()
    pairs = paired_examples(benchmark, earlier)
    if metric in benchmark.versus:  # it takes the baseline's responses, and none of its judgements
        return {now.id for now, _ in pairs} if plan.versus_baseline == plan.baseline else set()

    def bearing_on_metric(criteria: Mapping[str, Criterion]) -> dict[str, Criterion]:
        if metric in benchmark.criteria or metric in earlier.criteria:
            return {key: each for key, each in criteria.items() if key == metric}
        return {key: each for key, each in criteria.items() if not isinstance(each, Versus)}

    def is_judged_alike(now: PlannedExample, old: PlannedExample) -> bool:
        criteria = bearing_on_metric(benchmark.criteria_of(now))
        return criteria == bearing_on_metric(earlier.criteria_of(old)) and (
            not criteria or _has_same_judge(plan, other)
        )

    if metric in (*benchmark.criteria, *benchmark.judged, *earlier.criteria, *earlier.judged):
        pairs = [pair for pair in pairs if is_judged_alike(*pair)]
    return {now.id for now, _ in pairs}


def lacks_metric(benchmark: PlannedBenchmark, earlier: PlannedBenchmark, metric: str) -> bool:
    """Whether the earlier results cannot give it. A new formula over the old labels and counts needs nothing new."""
    if metric in benchmark.set_metrics:
        kept = {
            count for each in earlier.set_metrics.values() for count in Formula(each.formula, earlier.classes).counts
        }
        return not kept.issuperset(Formula(benchmark.set_metrics[metric].formula, benchmark.classes).counts)
    return metric in benchmark.metrics and metric not in (*earlier.metrics, *benchmark.versus)


def count_examples(ids: Sequence[str]) -> str:
    return f"1 example ({ids[0]})" if len(ids) == 1 else f"{len(ids)} examples (the first is {ids[0]})"


def _edited_ids(pairs: Sequence[Pair]) -> list[str]:
    """The examples of ordinary tests that pair although their parameters changed."""
    return [now.id for now, then in pairs if now.test and then.test and now.test.set_digest != then.test.set_digest]


def _changes_to_tests(pairs: Sequence[Pair]) -> Iterator[str]:
    tests = [(now.test, then.test) for now, then in pairs if now.test and then.test]
    for new, old in dict.fromkeys((now.variant, then.variant) for now, then in tests):
        if new and old and new != old:
            yield f"{new} replaced {old}"
    if edited := _edited_ids(pairs):
        yield f"the parameters of {count_examples(edited)} were edited"
    bodies = {now.function: None for now, then in tests if then.body_digest not in ("", now.body_digest)}
    if bodies and len({now.function for now, _ in tests}) == 1:
        yield "the test's body was edited"
    elif bodies:
        names = [function.rpartition("::")[2] for function in bodies]
        yield f"these tests were edited: {listed(names)}"


def _scoring_rules(benchmark: PlannedBenchmark) -> list[str]:
    """The parts of its signature, but for a reward function's code: old responses are scored by today's."""
    return [part for part in benchmark.signature.split("|") if not part.startswith("function=")]


def _has_same_judge(plan: Plan, other: Plan) -> bool:
    """Whether both plans' judges are the same, as far as both recorded them."""
    fingerprints = {plan.judge_fingerprint, other.judge_fingerprint} - {None}
    return plan.judge_digest == other.judge_digest and len(fingerprints) <= 1


def _shared(plan: Plan, other: Plan) -> Iterator[tuple[str, PlannedBenchmark, PlannedBenchmark]]:
    return ((name, each, other.benchmarks[name]) for name, each in plan.benchmarks.items() if name in other.benchmarks)


def _model_differences(plan: Plan, other: Plan) -> Iterator[str]:
    if plan.model != other.model:
        yield _changed("the model", plan.model, other.model)
    yield from _changed_entries("the sampling setting", plan.sampling, other.sampling)
    if plan.stream != other.stream:
        yield _changed("--eval-stream", plan.stream, other.stream)
    if plan.max_turns and other.max_turns and plan.max_turns != other.max_turns:
        yield _changed("--eval-max-turns", plan.max_turns, other.max_turns)


def _argument_differences(benchmark: PlannedBenchmark, earlier: PlannedBenchmark) -> Iterator[str]:
    # An argument may be younger than the other plan. The signature and digests show if it matters.
    known = {key: value for key, value in benchmark.args.items() if key in earlier.args}
    return _changed_entries(f"{benchmark.name}'s argument", known, earlier.args)


def _changed_examples(benchmark: PlannedBenchmark, earlier: PlannedBenchmark, part: str) -> list[str]:
    pairs = example_pairs(benchmark, earlier)
    if part == "criteria":
        return [now.id for now, then in pairs if benchmark.criteria_of(now) != earlier.criteria_of(then)]
    return [now.id for now, then in pairs if getattr(now, part) != getattr(then, part)]


def _changed_entries(what: str, now: Mapping[str, Any], before: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*now, *before}):
        if now.get(key) != before.get(key):
            yield _changed(f"{what} {key}", now.get(key), before.get(key))


def _changed(what: str, now: object, before: object) -> str:
    return f"{what} is {now!r} here and {before!r} there"
