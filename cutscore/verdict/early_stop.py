"""What an early stop changes in a verdict. The rest of the verdict judges the examples that ran, and knows no more."""

from collections.abc import Mapping
from dataclasses import replace

from cutscore.runs.records import EarlyStop, Plan
from cutscore.verdict.gates import Gate, parse_gate
from cutscore.verdict.summary import BenchmarkSummary, Estimates, ExamplesUsed, Figures, GateResult, Summary

_UNDECIDED = "cannot be decided: the run stopped early without deciding this gate; finish it with --eval-resume"


def with_early_stop(summary: Summary, stop: EarlyStop, plan: Plan, gates: Mapping[str, Gate]) -> Summary:
    """The summary with the stop's decisions for the benchmarks that it cut short. `gates` are by their text."""
    planned = {name: len(benchmark.examples) for name, benchmark in plan.benchmarks.items()}
    results = [_as_decided(result, gates[result.gate], stop, planned) for result in summary.gates]
    # Gates that were still open when another failed are left out. With no such failure among the gates, they fail.
    still_open = [result.gate for result in results if stop.decisions.get(result.gate, False) is None]
    if all(result.passed or result.gate in still_open for result in results):
        still_open = []
    not_applied = {**summary.why_not_applied, **dict.fromkeys(still_open, "another gate's failure ended the run")}
    return replace(
        summary,
        complete=False,
        passed=not summary.problems and all(result.passed for result in results),
        stopped_early=ExamplesUsed(used=sum({**planned, **stop.used}.values()), planned=sum(planned.values())),
        early_stop=stop,
        benchmarks={name: _as_part(each) if name in stop.used else each for name, each in summary.benchmarks.items()},
        gates=[result for result in results if result.gate not in still_open],
        not_applied=list(not_applied),
        why_not_applied=not_applied,
    )


def without_paired_decisions(stop: EarlyStop | None) -> EarlyStop | None:
    """The stop, for a run that is judged against another baseline than the one that decided its gates."""
    if not stop:
        return None
    return replace(stop, decisions={text: each for text, each in stop.decisions.items() if not parse_gate(text).paired})


def _as_decided(result: GateResult, gate: Gate, stop: EarlyStop, planned: Mapping[str, int]) -> GateResult:
    if gate.benchmark not in stop.used:
        return result
    if (passed := stop.decisions.get(gate.text)) is None:
        return GateResult(gate=gate.text, value=None, passed=False, reason=_UNDECIDED)
    if result.value is None:  # it failed closed
        return result
    reason = (
        f"decided after {stop.used[gate.benchmark]:,} of {planned[gate.benchmark]:,} examples, at a risk of "
        f"{stop.risk * 100:g}%; {'the change' if gate.paired else gate.metric} is {result.value:.4f} on that part"
    )
    return GateResult(gate=gate.text, value=result.value, passed=passed, reason=reason)


def _as_part(benchmark: BenchmarkSummary) -> BenchmarkSummary:
    """Its figures with no interval or test: those are for a fixed size, and a run stops when it looks decisive."""

    def plain(estimates: Estimates) -> Estimates:
        return {name: estimate.without_interval() for name, estimate in estimates.items()}

    def plain_figures(figures: Figures | None) -> Figures | None:
        if not figures:
            return None
        return Figures(metrics=plain(figures.metrics), slices={k: plain(each) for k, each in figures.slices.items()})

    return replace(
        benchmark,
        metrics=plain(benchmark.metrics),
        slices={name: plain(estimates) for name, estimates in benchmark.slices.items()},
        baseline=plain_figures(benchmark.baseline),
        delta=plain_figures(benchmark.delta),
        paired=plain_figures(benchmark.paired),
        unpaired=plain_figures(benchmark.unpaired),
        improved=False,
    )
