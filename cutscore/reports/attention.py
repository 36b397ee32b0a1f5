"""Which of a run's many tests and gates need attention. Reports count the rest."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cutscore.core.plurals import counted
from cutscore.reports.examples import Example
from cutscore.reports.rows import ScoreRow, row_of
from cutscore.runs.run import Run
from cutscore.stats.intervals import Estimate
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.metric_kinds import range_of
from cutscore.verdict.summary import NOTABLE_FLIP_CHANCE, GateResult, Summary

MANY = 8


class Group(NamedTuple):
    """A line of the scores: one benchmark, or the tests that are counted together."""

    label: str
    names: Sequence[str]
    reward: ScoreRow
    examples: Sequence[Example]


def groups_of(summary: Summary, run: Run, examples: Iterable[Example], *, every: bool = False) -> list[Group]:
    """Unless `every` is set, many tests that have one example or no fault are one group, which comes last."""
    plain = []
    for name, benchmark in summary.benchmarks.items():
        planned, reward = run.plan.benchmarks[name], benchmark.metrics.get("reward")
        is_faultless = reward and reward.value == 1 and benchmark.scored == benchmark.cases
        if planned.is_ordinary_test and range_of(planned, "reward") == (0, 1):
            plain += [name] if is_faultless or len(planned.examples) == 1 else []
    together = set(plain) if len(plain) > MANY and not every else set()
    held = defaultdict(list)
    for example in examples:
        held["" if example.planned.name in together else example.planned.name].append(example)
    apart = [Group(name, [name], row_of(each), held[name]) for name, each in summary.benchmarks.items()]
    groups = [group for group in apart if group.label not in together]
    if together:
        rows = [group.reward for group in apart if group.label in together]
        groups.append(Group(counted(len(rows), "other test" if groups else "test"), plain, _total(rows), held[""]))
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
        parsed = parse_gate(gate.gate)
        if not gate.passed:
            names_broken = gate.examples and gate.value
            (gates.failed if gate.reason in reasons and not names_broken else gates.shown).append(gate)
            reasons.add(gate.reason)
        elif (benchmark := summary.benchmarks.get(parsed.benchmark)) is None:
            gates.shown.append(gate)
        else:
            has_slipped = gate.p_value is not None and (gate.value or 0) * (1 if parsed.wants_more else -1) < 0
            # A test of one example is told of as an example.
            is_untold = benchmark.cases > summary.rollouts and parsed.benchmark not in failing
            may_flip = (gate.flip_chance or 0) >= NOTABLE_FLIP_CHANCE
            (gates.shown if (has_slipped and is_untold) or may_flip or gate.examples else gates.passed).append(gate)
    return gates


def _total(rows: Sequence[ScoreRow]) -> ScoreRow:
    def mean(estimates: Iterable[Estimate | None]) -> Estimate | None:
        known = list(filter(None, estimates))
        n = sum(each.n for each in known)
        return Estimate(sum(each.value * each.n for each in known) / n, math.nan, math.nan, n) if n else None

    unpaired = mean(row.unpaired if row.delta else row.estimate for row in rows)
    paired = mean(row.paired or row.estimate for row in rows if row.delta) if unpaired else None
    now, baseline, delta = (mean(getattr(row, name) for row in rows) for name in ("estimate", "baseline", "delta"))
    return ScoreRow("reward", None, now, baseline, delta, paired=paired, unpaired=unpaired)
