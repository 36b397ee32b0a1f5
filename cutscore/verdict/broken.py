"""Which examples broke, flake or were fixed, from their tries in a run and in its baseline."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cutscore.core.escaping import one_line
from cutscore.core.plurals import counted, listed
from cutscore.runs.app_calls import tools_called
from cutscore.runs.matching import paired_ids
from cutscore.runs.records import CaseKey, Plan, PlannedBenchmark, Result
from cutscore.runs.run import Run
from cutscore.stats.breaks import tries_to_confirm, tries_within_bound
from cutscore.verdict.gates import Gate
from cutscore.verdict.summary import GateResult

_ADVISED_ROLLOUTS = 3
MORE_TRIES = (
    "the baseline has too few tries to keep false alarms on broken examples under 5%. For one that has enough, "
    f"accept a run of `pytest --cutscore --eval-rollouts={_ADVISED_ROLLOUTS}`"
)


class Guard(NamedTuple):
    """An example's record in the baseline, and the failures in a row that would show it to be broken."""

    passes: int
    tries: int
    needed: int

    def story(self, failures: int) -> str:
        return f"passed {self.passes} of {self.tries} in the baseline, and fails {failures} of {failures} now"


@dataclass(frozen=True, kw_only=True)
class Fates:
    """What became of a benchmark's examples, by id."""

    broken: Mapping[str, str] = field(default_factory=dict)
    """Each with a sentence that says how."""
    unconfirmed: Mapping[str, str] = field(default_factory=dict)
    """Those that fell, and lack some of the tries that would tell."""
    flaky: Sequence[str] = ()
    fixed: Sequence[str] = ()


def guards_of(plan: Plan, name: str, baseline: Run, failing: int) -> dict[str, Guard]:
    """The benchmark's guarded examples. `failing` is the baseline's `failing_examples`."""
    return _guards(plan, name, _paired_tries(plan, name, baseline), failing)


def needs_more_tries(baseline: Run) -> bool:
    """Whether it guards its steady examples beyond the bound on false alarms, or not at all."""
    rollouts = baseline.plan.rollouts
    return rollouts < _ADVISED_ROLLOUTS and not tries_within_bound(rollouts, rollouts, baseline.failing_examples())


def fates_of(run: Run, name: str, results: Sequence[Result], baseline: Run | None, failing: int) -> Fates:
    """What became of each example of the benchmark, by its `results` and their rechecks."""
    benchmark = run.plan.benchmarks[name]
    if not benchmark.is_ordinary_test and run.plan.rollouts < 2:
        return Fates()
    tries = _tries(benchmark, results)
    for result in results:
        if made := [each == "passed" for each in result.rechecks if each != "error"]:
            tries[result.id] += made
    flaky = [id_ for id_, own in tries.items() if any(own) and not all(own)]
    if not baseline:
        return Fates(flaky=flaky)
    before = _paired_tries(run.plan, name, baseline)
    fixed = [id_ for id_, own in tries.items() if id_ in before and all(own) and not any(before[id_])]
    lowest = benchmark.metrics["reward"].range[0]
    excused = {each.id for each in results if each.expected_failure or each.reward not in (None, lowest)}
    fallen = {id_: before[id_] for id_, own in tries.items() if id_ in before and not any(own) and id_ not in excused}
    last = {each.id: each.key for each in results if each.error is None}
    raised = {each.id for each in results if "error" in each.rechecks}
    broken, unconfirmed = {}, {}
    for id_, guard in _guards(run.plan, name, fallen, failing).items():
        story = guard.story(len(tries[id_])) + _how_it_failed(run, last[id_], baseline)
        if len(tries[id_]) >= guard.needed:
            broken[id_] = story
        else:
            cause = "a recheck raised or skipped" if id_ in raised else f"it takes {guard.needed} tries to tell"
            unconfirmed[id_] = f"unconfirmed, as {cause}; it {story}"
    return Fates(broken=broken, unconfirmed=unconfirmed, flaky=flaky, fixed=fixed)


def decide_broken(gate: Gate, benchmark: PlannedBenchmark, fates: Fates) -> GateResult:
    """The result of a gate on `broken`. An example that fell and is unconfirmed fails it."""
    assert gate.bound
    covered = {example.id for example in benchmark.examples if gate.covers(example)}
    broken = {id_: story for id_, story in fates.broken.items() if id_ in covered}
    unconfirmed = {id_: story for id_, story in fates.unconfirmed.items() if id_ in covered}
    findings = []
    if broken:
        findings.append(f"{counted(len(broken), 'example')} broke")
    if unconfirmed:
        findings.append(f"{counted(len(unconfirmed), 'example')} fell, and could not be confirmed as broken")
    return GateResult(
        gate=gate.text,
        value=len(broken),
        passed=gate.bound.admits(len(broken)) and not unconfirmed,
        reason="; ".join(findings) or "no example broke",
        examples={**broken, **unconfirmed},
    )


def has_passed(benchmark: PlannedBenchmark, result: Result) -> bool:
    """Whether a scored rollout passed. A benchmark's does where it has the highest reward."""
    if benchmark.is_ordinary_test:
        return benchmark.is_pass(result)
    return result.reward == benchmark.metrics["reward"].range[1]


def _tries(benchmark: PlannedBenchmark, results: Iterable[Result]) -> dict[str, list[bool]]:
    """Whether each scored rollout passed, by example."""
    tries = defaultdict(list)
    for result in results:
        if result.error is None:
            tries[result.id].append(has_passed(benchmark, result))
    return tries


def _paired_tries(plan: Plan, name: str, baseline: Run) -> dict[str, list[bool]]:
    """The baseline's tries of the examples that pair."""
    paired = paired_ids(plan, baseline.plan, name)
    return _tries(baseline.plan.benchmarks[name], (each for each in baseline.results_of(name) if each.id in paired))


def _guards(plan: Plan, name: str, before: Mapping[str, Sequence[bool]], failing: int) -> dict[str, Guard]:
    """Those examples that their tries in the baseline, `before`, are enough to guard."""
    guards = {}
    for example in plan.benchmarks[name].examples:
        if not (own := before.get(example.id)):
            continue
        if example.test:
            needed = tries_to_confirm(len(own), sum(own), failing) if example.test.can_recheck else None
        else:  # it is not rechecked, so its rollouts must do
            needed = plan.rollouts if all(own) and plan.rollouts > 1 else None
        if needed:
            guards[example.id] = Guard(sum(own), len(own), needed)
    return guards


def _how_it_failed(run: Run, key: CaseKey, baseline: Run) -> str:
    """The end of a sentence: the case's reason, and the tools that it and the baseline's first pass called."""
    transcript = run.transcript(key)
    reason = one_line((transcript.reason or "").partition("\n")[0], 300)
    story = f": {reason}" if reason else ""
    tries = (baseline.results.get(key._replace(rollout=rollout)) for rollout in range(baseline.plan.rollouts))
    passed = (each.key for each in tries if each and baseline.plan.benchmarks[key.benchmark].is_pass(each))
    both = [next((baseline.transcript(each).calls for each in passed), ()), transcript.calls]
    both_kept_texts = all(any(call.request for call in calls) for calls in both)
    if both_kept_texts and any(map(tools_called, both)):
        before, now = (listed(tools_called(calls), 8) or "no tool" for calls in both)
        story += f"; it called {before} in the baseline, and {now} now"
    return story
