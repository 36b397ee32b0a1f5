"""What a judge said, and what people said of the judge, in the words that all reports share."""

from collections.abc import Iterator

from cutscore.core.plurals import counted
from cutscore.core.types import Judgement
from cutscore.reports.wording import Tone
from cutscore.runs.records import PlannedBenchmark
from cutscore.verdict.metric_kinds import AGREEMENT, CORRECTED
from cutscore.verdict.summary import Summary, VersusTally


def verdict_on(planned: PlannedBenchmark, criterion: str, judgement: Judgement) -> tuple[str, Tone]:
    """One verdict in a few words, and whether it is good."""
    if criterion in planned.versus:
        if judgement.value in (0, 1):
            return ("better than the baseline", "good") if judgement.value else ("worse than the baseline", "bad")
        return "a tie, as the order decided" if judgement.order_decided else "a tie", "plain"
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
    """A sentence for each criterion that was set against the baseline, or that people checked."""
    benchmark = summary.benchmarks[planned.name]
    for criterion, tally in benchmark.versus.items():
        yield f"on {criterion}, against the baseline: {_tally(tally)}"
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


def _tally(tally: VersusTally) -> str:
    losses = f"{tally.losses:,} {'loss' if tally.losses == 1 else 'losses'}"
    said = f"{counted(tally.wins, 'win')}, {counted(tally.ties, 'tie')} and {losses}"
    if tally.order_decided == tally.wins + tally.ties + tally.losses:
        return f"{said}; the order decided them all, so this judge cannot tell the responses apart"
    return f"{said}; the order decided {tally.order_decided or 'none'} of the ties" if tally.ties else said
