"""A benchmark over time, and the runs at which it changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutscore.reports.compare.contrasts import Contrast, Entrant, corrected
from cutscore.stats.intervals import Estimate


@dataclass(frozen=True, slots=True)
class Step:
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
