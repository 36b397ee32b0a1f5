"""A benchmark over time, and the runs at which it changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutscore.core.plurals import counted
from cutscore.reports.compare.contrasts import Contrast, Entrant, corrected
from cutscore.reports.examples import examples_of
from cutscore.reports.findings import steepest_fall
from cutscore.reports.wording import number, provenance
from cutscore.stats.intervals import Estimate


@dataclass(frozen=True, slots=True)
class Step:
    """One run of a history."""

    entrant: Entrant
    reward: Estimate
    """On the run's own examples."""
    previous: Entrant | None
    """The latest earlier run that has half of its examples."""
    contrast: Contrast | None

    @property
    def direction(self) -> str:
        """`rose` or `fell`, where that is more than chance."""
        if not (self.contrast and self.contrast.is_real):
            return ""
        return "rose" if self.contrast.change.value > 0 else "fell"


def history(entrants: Sequence[Entrant]) -> list[Step]:
    whole = [entrant for entrant in entrants if not entrant.flaw]
    previous, tested = {}, []
    for place, entrant in enumerate(whole):
        for earlier in reversed(whole[:place]):
            if 2 * len(ids := entrant.shared_with(earlier)) >= len(entrant.ids):
                previous[entrant] = earlier
                tested.append(entrant.against(earlier, ids))
                break
    contrasts = dict(zip(previous, corrected(tested, 2 * len(tested)), strict=True))
    return [Step(each, each.estimate(each.ids), previous.get(each), contrasts.get(each)) for each in whole]


def story(steps: Sequence[Step]) -> list[tuple[Step, list[str]]]:
    """Each real change in a few sentences, the falls first: where, in which slice, and whether it recovered."""
    told = []
    for place, step in enumerate(steps):
        now, before, contrast = step.entrant, step.previous, step.contrast
        if not (step.direction and before and contrast):
            continue
        when = f" ({', '.join(facts)})" if (facts := provenance(now.run.plan)) else ""
        examples = list(examples_of(now.name, now.run, before.run))
        worse, better = sum(each.change < 0 for each in examples), sum(each.change > 0 for each in examples)
        shared = counted(contrast.change.n, "example")
        sentences = [
            f"The reward {step.direction} by {number(abs(contrast.change.value))} at {now.label}{when}",
            f"Against {before.label}, {worse:,} of {shared} got worse and {better:,} better",
        ]
        if step.direction == "fell" and (fall := steepest_fall(now.figures_against(before), examples)):
            sentences.append(fall.sentence)
        if before.summary.model != now.summary.model:
            sentences.append(f"The model went from {before.summary.model} to {now.summary.model}")
        if step.direction == "fell":
            sentences.append(_recovery(before, steps[place + 1 :]))
        told.append((step, [f"{sentence}." for sentence in sentences]))
    return sorted(told, key=lambda pair: pair[0].direction != "fell")


def _recovery(before: Entrant, later: Sequence[Step]) -> str:
    """Whether a later run made up for a fall. It must close the gap, or be a real rise."""
    verdict = "No later run shows whether it recovered"
    for step in later:
        if 2 * len(ids := step.entrant.shared_with(before)) < len(before.ids):
            continue
        gap, label = step.entrant.against(before, ids), step.entrant.label
        if gap.change.value >= 0:
            return f"It recovered at {label}"
        behind = f"{number(-gap.change.value)} below {before.label}"
        if step.direction == "rose" and not gap.is_real:
            return f"It recovered at {label}, which is {behind}; that may be chance"
        state = "It has not recovered" if gap.is_real else "It is not clear whether it recovered"
        verdict = f"{state}: {label} is still {behind}"
    return verdict
