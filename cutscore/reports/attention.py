"""Which of a run's many tests and gates need attention. Reports count the rest."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cutscore.core.plurals import counted
from cutscore.reports.examples import Example
from cutscore.reports.rows import ScoreRow, row_of
from cutscore.runs.run import Run
from cutscore.stats.intervals import Estimate
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.metric_kinds import range_of
from cutscore.verdict.summary import NOTABLE_FLIP_CHANCE, BenchmarkSummary, GateResult, Summary

MANY = 8


class Group(NamedTuple):
    """A line of the scores: one benchmark, or the tests that are counted together."""

    label: str
    names: Sequence[str]
    reward: ScoreRow
    examples: Sequence[Example]
    benchmark: BenchmarkSummary | None = None
    """None for the tests that are counted together."""


def groups_of(summary: Summary, run: Run, examples: Iterable[Example], *, every: bool = False) -> list[Group]:
    """The lines of the scores. Unless `every` is set, many tests that have one example or no fault share the last."""
    together = []
    for name, benchmark in summary.benchmarks.items():
        planned, reward = run.plan.benchmarks[name], benchmark.metrics.get("reward")
        is_faultless = reward and reward.value == 1 and benchmark.scored == benchmark.cases
        is_minor = is_faultless or len(planned.examples) == 1
        if is_minor and planned.is_ordinary_test and range_of(planned, "reward") == (0, 1):
            together.append(name)
    if every or len(together) <= MANY:
        together = []
    apart = dict(summary.benchmarks)
    rows = [row_of(apart.pop(name)) for name in together]
    held = defaultdict(list)
    for example in examples:
        held[example.planned.name if example.planned.name in apart else ""].append(example)
    groups = [Group(name, [name], row_of(each), held[name], each) for name, each in apart.items()]
    if together:
        groups.append(Group(counted(len(rows), "other test" if groups else "test"), together, _total(rows), held[""]))
    return groups


class Gates(NamedTuple):
    """A run's gates. Of many, reports show only those that say something new."""

    shown: list[GateResult]
    passed: list[GateResult]
    """The rest that passed, and let no loss through."""
    failed: list[GateResult]
    """The rest that failed, each for the reason of one that is shown."""


def gates_of(summary: Summary, *, every: bool = False) -> Gates:
    if every or len(summary.gates) <= MANY:
        return Gates(list(summary.gates), [], [])
    gates, reasons = Gates([], [], []), set()
    failing = {parse_gate(gate.gate).benchmark for gate in summary.gates if not gate.passed}
    for gate in summary.gates:
        if gate.passed and not _is_notable_pass(gate, summary, failing):
            gates.passed.append(gate)
        elif not gate.passed and gate.reason in reasons and not (gate.examples and gate.value):
            gates.failed.append(gate)
        else:
            gates.shown.append(gate)
        if not gate.passed:
            reasons.add(gate.reason)
    return gates


def _is_notable_pass(gate: GateResult, summary: Summary, failing: Collection[str]) -> bool:
    """Whether it pools benchmarks, names examples, may flip, or let through a loss that is not reported elsewhere."""
    parsed = parse_gate(gate.gate)
    benchmark = summary.benchmarks.get(parsed.benchmark)
    if not benchmark or gate.examples or (gate.flip_chance or 0) >= NOTABLE_FLIP_CHANCE:
        return True
    has_slipped = gate.p_value is not None and (gate.value or 0) * (1 if parsed.wants_more else -1) < 0
    # A test of one example is reported as an example.
    return has_slipped and benchmark.cases > summary.rollouts and parsed.benchmark not in failing


def _total(rows: Sequence[ScoreRow]) -> ScoreRow:
    """The reward of several tests together, with no interval."""

    def mean(estimates: Iterable[Estimate | None]) -> Estimate | None:
        known = list(filter(None, estimates))
        n = sum(each.n for each in known)
        return Estimate(sum(each.value * each.n for each in known) / n, math.nan, math.nan, n) if n else None

    unpaired = mean(row.unpaired if row.delta else row.estimate for row in rows)
    paired = mean(row.paired or row.estimate for row in rows if row.delta) if unpaired else None
    now, baseline, delta = (mean(getattr(row, name) for row in rows) for name in ("estimate", "baseline", "delta"))
    return ScoreRow("reward", None, now, baseline, delta, paired=paired, unpaired=unpaired)
