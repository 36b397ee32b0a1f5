"""What the figures mean, in the sentences that all reports share."""

from collections.abc import Iterator

from cutscore.core.plurals import counted
from cutscore.reports.rows import row_of
from cutscore.reports.wording import number, seconds
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.summary import BenchmarkSummary, GateResult, Summary

_MOST_FIELDS = 3


def reconciliation(gate: GateResult, summary: Summary) -> str:
    """Why a test and the interval beside it are both right, where they seem to disagree."""
    if gate.p_value is None:
        return ""
    parsed = parse_gate(gate.gate)
    benchmark = summary.benchmarks[parsed.benchmark]
    slice_name = ",".join(f"{tag}={value}" for tag, value in parsed.slice.items()) or None
    change = row_of(benchmark, parsed.metric, slice_name).delta
    if change is None or not change.has_interval:
        return ""
    if gate.passed:
        harmful = change.high < 0 if parsed.wants_more else change.low > 0
        return (
            "The interval leaves out zero, but the test asks for more evidence before it fails a run. Watch this one."
            if harmful
            else ""
        )
    if not change.low <= 0 <= change.high:
        return ""
    flips = benchmark.flips if parsed.metric == "reward" and not slice_name else None
    counts = f" ({counted(flips.worse, 'example')} got worse, {flips.better:,} better)" if flips else ""
    return (
        f"The test shows that chance does not explain this{counts}. The interval shows how large the average change "
        "may be on other examples. It reaches past zero because it allows for rare, large swings that these lacked."
    )


def early_stop(summary: Summary) -> str:
    if not (summary.stopped_early and summary.early_stop):
        return ""
    used, planned = summary.stopped_early.used, summary.stopped_early.planned
    return (
        f"Decided after {used:,} of {planned:,} examples, so {planned - used:,} ({(planned - used) * 100 // planned}%) "
        "were not needed. The risk that the whole run would give another verdict is at most "
        f"{summary.early_stop.risk * 100:g}%. Scores marked ~ are estimates from a part, and have no intervals."
    )


def flips(benchmark: BenchmarkSummary) -> str:
    moved = benchmark.flips
    return f"{moved.worse:,} worse, {moved.better:,} better, {moved.same:,} the same" if moved else ""


def pairing(benchmark: BenchmarkSummary) -> str:
    if not (pairs := benchmark.pairing):
        return ""
    others = {"new": pairs.new, "changed": pairs.changed, "removed": pairs.removed}
    rest = ", ".join(f"{count:,} {what}" for what, count in others.items() if count)
    planned = counted(pairs.paired + pairs.new + pairs.changed, "example")
    return f"compared with the baseline on {pairs.paired:,} of {planned}" + (f" ({rest})" if rest else "")


def weakest_fields(benchmark: BenchmarkSummary) -> str:
    fields = {name: each.value for name, each in benchmark.metrics.items() if name.startswith("field_")}
    failing = sorted((name for name in fields if fields[name] < 1), key=fields.__getitem__)[:_MOST_FIELDS]
    if not (failing and "all_fields" in benchmark.metrics):
        return ""
    return "the fields that fail most: " + ", ".join(f"{name} {number(fields[name])}" for name in failing)


def disagreements(summary: Summary, name: str) -> str:
    found = [each for each in summary.disagreements if each.benchmark == name]
    lenient = sum(each.judge for each in found)
    sides = f"the judge alone said yes to {lenient:,}, and people alone to {len(found) - lenient:,}"
    return f"the judge and people disagree on {counted(len(found), 'label')}: {sides}" if found else ""


def speed(summary: Summary, name: str) -> str:
    return ", ".join(_speed(summary, name))


def _speed(summary: Summary, name: str) -> Iterator[str]:
    for metric, latency in summary.serving.get(name, {}).items():
        before = "" if latency.baseline is None else f" (baseline {seconds(latency.baseline)})"
        yield f"{metric} {seconds(latency.value)}{before}"
    benchmark = summary.benchmarks[name]
    tokens = row_of(benchmark, "completion_tokens")
    if tokens.estimate and tokens.estimate.value:
        before = f" (baseline {tokens.baseline.value:,.1f})" if tokens.baseline else ""
        yield f"{tokens.estimate.value:,.1f} completion tokens a case{before}"
