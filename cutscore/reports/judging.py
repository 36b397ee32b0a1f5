"""What a judge said, and what people said of the judge, in the words that all reports share."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from cutscore.core.plurals import counted
from cutscore.core.types import Judgement
from cutscore.reports.wording import Tone
from cutscore.runs.records import PlannedBenchmark
from cutscore.verdict.metric_kinds import AGREEMENT, CORRECTED
from cutscore.verdict.summary import BenchmarkSummary, Summary


def verdict_on(planned: PlannedBenchmark, criterion: str, judgement: Judgement) -> tuple[str, Tone]:
    """One verdict in a few words, and whether it is good."""
    if criterion in planned.versus:
        if judgement.value in (0, 1):
            return ("better than the baseline", "good") if judgement.value else ("worse than the baseline", "bad")
        return "a tie, as its verdict changed with the order" if judgement.order_decided else "a tie", "plain"
    scale = planned.scales.get(criterion)
    is_between = scale and scale[0] < judgement.value < scale[1]
    said = answer_to(planned, criterion, judgement.value)
    return said, "plain" if is_between else "good" if judgement.passed else "bad"


def answer_to(planned: PlannedBenchmark, criterion: str, value: float) -> str:
    """The judge's answer or a person's, on a criterion that people can label."""
    if scale := planned.scales.get(criterion):
        return f"{value:g} on a scale of {scale[0]} to {scale[1]}"
    return "yes" if value else "no"


def criteria_findings(summary: Summary, planned: PlannedBenchmark) -> Iterator[str]:
    """A sentence for each criterion that people checked."""
    benchmark = summary.benchmarks[planned.name]
    for criterion in planned.criteria:
        judged, agreed, corrected = (benchmark.metrics.get(criterion + end) for end in ("", AGREEMENT, CORRECTED))
        if judged and agreed and corrected:
            rates = f"They would pass about {corrected.value:.0%}; the judge passed {judged.value:.0%}"
            if criterion in planned.scales:
                rates = f"They would give about {corrected.value:.2f} on average; the judge gave {judged.value:.2f}"
            yield (
                f"on {criterion}, people checked {agreed.n:,} of {judged.n:,} and agreed with the judge on "
                f"{round(agreed.value * agreed.n):,}. {rates}"
            )


def disagreements(summary: Summary, name: str) -> str:
    found = [each for each in summary.disagreements if each.benchmark == name]
    lenient = sum(each.judge > each.people for each in found)
    sides = f"the judge was kinder on {lenient:,}, and people on {len(found) - lenient:,}"
    return f"the judge and people disagree on {counted(len(found), 'label')}: {sides}" if found else ""


def comparisons(benchmarks: Sequence[BenchmarkSummary]) -> Iterator[str]:
    """A sentence for each criterion on which the judge set responses against the baseline's."""
    for criterion in dict.fromkeys(name for each in benchmarks for name in each.versus):
        tallies = [astuple(each.versus[criterion]) for each in benchmarks if criterion in each.versus]
        wins, ties, losses, by_order = map(sum, zip(*tallies, strict=True))
        said = f"{counted(wins, 'win')}, {counted(ties, 'tie')} and {losses:,} {'loss' if losses == 1 else 'losses'}"
        if by_order:
            said += f"; in {by_order:,} of the ties the judge's verdict changed when the two responses changed places"
        if by_order == wins + ties + losses:
            said += ", so this judge cannot tell them apart"
        yield f"on {criterion}, against the baseline: {said}"
