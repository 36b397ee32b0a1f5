"""What the figures mean, in the sentences that all reports share."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cutscore.core.escaping import one_line, shell_command
from cutscore.core.grading import TOLERANCE
from cutscore.core.plurals import counted, listed
from cutscore.reports.attention import Group
from cutscore.reports.culprits import named_by_gates
from cutscore.reports.examples import Example, having
from cutscore.reports.judging import comparisons, criteria_findings, disagreements
from cutscore.reports.rows import row_of
from cutscore.reports.wording import NAME_LIMIT, Tone, number, seconds
from cutscore.runs.run import Run
from cutscore.verdict.figures import unstable_ids
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.gating import TOO_FEW
from cutscore.verdict.summary import NOTABLE_FLIP_CHANCE, BenchmarkSummary, GateResult, Summary

_MOST_FIELDS = 3
_MOST_STORIES = 10
_FATES = {
    "broken": ("went from passing to failing every try",) * 2,
    "flaky": ("both failed and passed, so it is flaky", "both failed and passed, so they are flaky"),
    "fixed": ("never passed in the baseline, and is fixed", "never passed in the baseline, and are fixed"),
}


def explanation(gate: GateResult, summary: Summary) -> str:
    """What a gate's result and reason leave out, if anything."""
    return reconciliation(gate, summary) or _flip_chance(gate)


def tone_of(gate: GateResult) -> Tone:
    """The colour of a gate's result. A pass that rules out little is no good news."""
    return "bad" if not gate.passed else "warning" if gate.reason.startswith(TOO_FEW) else "good"


def fates(summary: Summary, examples: Sequence[Example]) -> Iterator[str]:
    """A sentence on the examples that broke, flake or were fixed, but for those that a gate names."""
    told = {name: named_by_gates(summary, name) for name, each in summary.benchmarks.items() if each.broken}
    for fate, (one, several) in _FATES.items():
        if found := [each for each in having(fate, examples) if each.id not in told.get(each.planned.name, ())]:
            names = [each.title if len(summary.benchmarks) > 1 else each.id for each in found]
            count = f"{len(found):,} more" if any(told.values()) and fate == "flaky" else counted(len(found), "example")
            yield f"{count} {one if len(found) == 1 else several}: {listed(names)}"


def example_stories(gate: GateResult) -> list[str]:
    """A line for each of the first examples that a gate on `broken` names, and one for the rest."""
    ids, most = list(gate.examples), min(int(gate.value or 0) + 1, _MOST_STORIES)  # one that is unconfirmed will do
    stories = [f"{one_line(id_, NAME_LIMIT)}: {gate.examples[id_]}" for id_ in ids[:most]]
    return [*stories, f"{len(ids) - most:,} more fell: {listed(ids[most:])}"] if ids[most:] else stories


def failed_alike(gates: Sequence[GateResult]) -> str:
    """One line for all the gates that failed for a reason which another gate has given."""
    names = listed(dict.fromkeys(parse_gate(gate.gate).benchmark for gate in gates))
    return f"{counted(len(gates), 'more gate')} failed alike, on {names}" if gates else ""


def _flip_chance(gate: GateResult) -> str:
    if gate.flip_chance is None or gate.flip_chance < NOTABLE_FLIP_CHANCE:
        return ""
    remedies = [f"{gate.settling_rollouts} rollouts"] if gate.settling_rollouts else []
    remedies += [] if gate.settling_threshold is None else [f"a threshold of {gate.settling_threshold:.12g}"]
    remedy = "Only more examples would help."
    if remedies:
        remedy = f"If the true mean is the one measured, {' or '.join(remedies)} would bring that under 5%."
    return f"Running again would flip this gate with a chance of {gate.flip_chance:.0%}. {remedy}"


def reconciliation(gate: GateResult, summary: Summary) -> str:
    """Why a test and the interval beside it are both right, where they seem to disagree."""
    if gate.p_value is None:
        return ""
    parsed = parse_gate(gate.gate)
    if not (benchmark := summary.benchmarks.get(parsed.benchmark)):
        return ""
    slice_name = ",".join(f"{tag}={value}" for tag, value in parsed.slice.items()) or None
    change = row_of(benchmark, parsed.metric, slice_name).delta
    if change is None or not change.has_interval:
        return ""
    if gate.passed and (change.high < 0 if parsed.wants_more else change.low > 0):
        return "The interval leaves out zero, but the test asks for more evidence before failing a run. Watch this one."
    if not (_found_a_real_loss(gate) and change.low <= 0 <= change.high):
        return ""
    flips = benchmark.flips if parsed.metric == "reward" and not slice_name else None
    counts = f" ({counted(flips.worse, 'example')} got worse, {flips.better:,} better)" if flips else ""
    return (
        f"The test asks whether these examples changed by more than chance, and they did{counts}. The interval asks "
        "how large the change may be on new examples. It is more cautious, and so reaches past zero."
    )


def gain(summary: Summary) -> str:
    """Names the benchmarks that are better than the baseline by more than chance."""
    names = [name for name, benchmark in summary.benchmarks.items() if benchmark.improved]
    return f"better than the baseline by more than chance: {', '.join(names)}" if names else ""


def accept_purpose(summary: Summary) -> str:
    """What the accept command is for. A run that failed would lock in its failure with its gain."""
    return "to keep the gain" if gain(summary) and summary.passed else "to make this run the baseline"


def accept_command(summary: Summary, run: Run, baseline: Run | None, folder: str | None = None) -> str:
    """The command that keeps a gain or renews the baseline, if the run is fit to be one. `folder` is as it is typed."""
    errors = sum(benchmark.errors for benchmark in summary.benchmarks.values())
    is_fit = summary.complete and summary.passed is not None and errors <= summary.tolerated
    lacks_benchmarks = baseline and baseline.plan.benchmarks.keys() & run.plan.left_out
    lacks_examples = any(benchmark.other_ids for benchmark in run.plan.benchmarks.values())
    is_wanted = summary.needs_new_baseline or (summary.passed and gain(summary))
    if not is_fit or lacks_benchmarks or lacks_examples or not is_wanted:
        return ""
    if folder is None:
        folder = str(run.path.relative_to(Path.cwd()) if run.path.is_relative_to(Path.cwd()) else run.path)
    return shell_command(
        ["cutscore", "accept", f"./{folder}" if folder.startswith("-") else folder, *summary.accept_options]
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


def headline(summary: Summary, group: Group) -> list[str]:
    """How a group fared against the baseline. What was gated besides the reward comes first."""
    said = list(comparisons([summary.benchmarks[name] for name in group.names]))
    for gate in filter(_found_a_real_loss, summary.gates):
        parsed = parse_gate(gate.gate)
        if parsed.benchmark == group.label and parsed.metric != "reward":
            said.append(gate.reason.partition(": ")[0])
    return [*said, *filter(None, [_movement(summary, group)])]


def _movement(summary: Summary, group: Group) -> str:
    """How many examples got worse and better, and whether that is chance where a test has said."""
    if not (total := sum(bool(example.before) for example in group.examples)):
        return ""
    worse, better = having("worse", group.examples), having("better", group.examples)
    if not (worse or better):
        return f"the reward is unchanged on {counted(total, 'example')}"
    by_error = f" ({raised:,} by an error)" if (raised := sum(not example.change for example in worse)) else ""
    said = f"{len(worse):,} of {counted(total, 'example')} got worse{by_error} and {len(better):,} better"
    if not (benchmark := group.benchmark):
        return said
    gate = next((gate for gate in summary.gates if gate.gate == f"{group.label}.reward.no_drop"), None)
    if benchmark.improved:
        return f"{said}: the gain is more than chance"
    if gate and _found_a_real_loss(gate):
        # The change leaves out the errors of both runs, and the test does not.
        change = group.reward.delta
        is_alike = change and gate.value is not None and abs(gate.value - change.value) <= TOLERANCE
        return f"{said}: the drop is more than chance" + ("" if is_alike else ", with errors counted at their worst")
    is_chance = gate and gate.passed and gate.p_value is not None and not (benchmark.broken or benchmark.unconfirmed)
    return f"{said}, which may be chance" if is_chance else said


class Fall(NamedTuple):
    """The slice that fell most."""

    slice: str
    sentence: str


def steepest_fall(benchmark: BenchmarkSummary | None, examples: Sequence[Example]) -> Fall | None:
    """The slice that lost most beyond its share of the whole change. One unlucky example never makes one."""
    worse = having("worse", examples)
    if not (benchmark and worse and (whole := row_of(benchmark).delta)):
        return None
    losses = {}
    for name in benchmark.slices:
        if change := row_of(benchmark, slice_name=name).delta:
            losses[name] = change.n * (min(whole.value, 0) - change.value)
    row = row_of(benchmark, slice_name=max(losses, key=losses.__getitem__, default=None))
    if not (row.slice and row.baseline and row.delta and losses[row.slice] > TOLERANCE):
        return None
    tag, _, value = row.slice.partition("=")
    held = sum(example.entry.tags.get(tag) == value for example in worse)
    if held < 2:
        return None
    share = f"all {held:,}" if held == len(worse) else f"{held:,} of the {len(worse):,}"
    before, after = number(row.baseline.value), number(row.baseline.value + row.delta.value)
    fell = f"{one_line(row.slice, NAME_LIMIT)} fell most, from {before} to {after}"
    return Fall(row.slice, f"{fell}, and has {share} that got worse")


def headline_and_fall(summary: Summary, group: Group) -> str:
    fall = steepest_fall(group.benchmark, group.examples)
    return "; ".join(headline(summary, group)) + (f". {fall.sentence}." if fall else ".")


def remarks(summary: Summary, run: Run, name: str) -> dict[str, str | None]:
    """Sentences on what a benchmark's figures would hide, each with the outcome that lists its examples, if any."""
    benchmark = summary.benchmarks[name]
    found: dict[str, str | None] = {}
    if benchmark.unstable > len(benchmark.flaky):  # the flaky are named elsewhere
        ids = listed(unstable_ids(run.results_of(name)))
        found[f"the rollouts of {counted(benchmark.unstable, 'example')} gave different rewards: {ids}"] = "unstable"
    for sentence in (_weakest_fields(benchmark), *criteria_findings(summary, run.plan.benchmarks[name])):
        found[sentence] = None
    found[disagreements(summary, name)] = "disagree"
    return {sentence: outcome for sentence, outcome in found.items() if sentence}


def _found_a_real_loss(gate: GateResult) -> bool:
    """Whether a test found a loss. Its gate also fails where the examples are too few to tell."""
    return gate.p_value is not None and not gate.passed and not gate.reason.startswith(TOO_FEW)


def pairing(benchmark: BenchmarkSummary) -> str:
    """On how many examples the benchmark was compared with the baseline."""
    if not (pairs := benchmark.pairing):
        return ""
    others = {"edited": pairs.edited, "new": pairs.new, "changed": pairs.changed, "removed": pairs.removed}
    rest = ", ".join(f"{count:,} {what}" for what, count in others.items() if count)
    planned = counted(pairs.paired + pairs.new + pairs.changed, "example")
    return f"compared with the baseline on {pairs.paired:,} of {planned}" + (f" ({rest})" if rest else "")


def _weakest_fields(benchmark: BenchmarkSummary) -> str:
    fields = {name: each.value for name, each in benchmark.metrics.items() if name.startswith("field_")}
    failing = sorted((name for name in fields if fields[name] < 1), key=fields.__getitem__)[:_MOST_FIELDS]
    if not (failing and "all_fields" in benchmark.metrics):
        return ""
    return "the fields that fail most: " + ", ".join(f"{name} {number(fields[name])}" for name in failing)


def speed(summary: Summary, name: str) -> str:
    """A benchmark's latencies and the length of its responses, each beside the baseline's."""

    def before(value: float, baseline: float | None, delta: float | None, shown: Callable[[float], str]) -> str:
        if baseline is None or delta is None:
            return ""
        if abs(baseline + delta - value) <= TOLERANCE:
            return f" (baseline {shown(baseline)})"
        return f" (paired {shown(baseline + delta)}, baseline {shown(baseline)})"

    parts = []
    for metric, latency in summary.serving.get(name, {}).items():
        earlier = before(latency.value, latency.baseline, latency.delta, seconds)
        parts.append(f"{metric} {seconds(latency.value)}{earlier}")
    counts = {"completion_tokens": "completion tokens a response"}
    if summary.benchmarks[name].usage.calls:
        counts = {"calls": "calls a case", "completion_tokens": "completion tokens a case"}
    for metric, unit in counts.items():
        row = row_of(summary.benchmarks[name], metric)
        if row.estimate and (mean := row.estimate.value):
            baseline, delta = (each.value if each else None for each in (row.baseline, row.delta))
            parts.append(f"{mean:,.1f} {unit}{before(mean, baseline, delta, '{:,.1f}'.format)}")
    return ", ".join(parts)
