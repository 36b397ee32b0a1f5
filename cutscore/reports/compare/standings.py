"""Which run is best at a benchmark, and which cannot be told apart from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutscore.core.grading import TOLERANCE
from cutscore.reports.compare.contrasts import Contrast, Entrant, corrected
from cutscore.stats.intervals import Estimate


@dataclass(frozen=True, slots=True)
class Place:
    """One run of a ranking."""

    entrant: Entrant
    reward: Estimate | None
    contrast: Contrast | None = None
    """With the best. None for the best itself."""
    excluded: str = ""
    """Why it is not ranked."""

    @property
    def is_top(self) -> bool:
        """Whether it has the highest score, alone or with others."""
        return not self.excluded and (self.contrast is None or abs(self.contrast.change.value) <= TOLERANCE)


def standings(entrants: Sequence[Entrant]) -> list[Place]:
    """The best first, all on the same examples. Then those that cannot be ranked, with their own scores."""
    whole = [entrant for entrant in entrants if not entrant.flaw]
    members, ids = max(
        (_group(anchor, whole) for anchor in reversed(whole)),
        key=lambda group: (len(group[0]) - 1) * len(group[1]),
        default=([], set()),
    )
    rewards = {entrant: entrant.estimate(ids) for entrant in entrants if entrant in members}
    places = []
    if rewards:
        best, *others = sorted(rewards, key=lambda entrant: -rewards[entrant].value)
        # The scores chose the best, so any run could have been set against any other.
        contrasts = corrected([each.against(best, ids) for each in others], len(rewards) * len(others))
        for entrant, contrast in zip([best, *others], [None, *contrasts], strict=True):
            places.append(Place(entrant, rewards[entrant], contrast))
    for entrant in entrants:
        if entrant not in rewards:
            own = entrant.summary.benchmarks[entrant.name].metrics.get("reward")
            places.append(Place(entrant, own, excluded=entrant.flaw or _why_apart(entrant, members[0])))
    return places


def _group(anchor: Entrant, entrants: Sequence[Entrant]) -> tuple[list[Entrant], set[str]]:
    """The runs that can be ranked with `anchor`, and the examples that all share, which are half of its or more."""
    members, ids = [anchor], set(anchor.ids)
    for other in reversed(entrants):
        if other is not anchor and 2 * len(common := ids & anchor.shared_with(other)) >= len(anchor.ids):
            members.append(other)
            ids = common
    return members, ids


def _why_apart(entrant: Entrant, anchor: Entrant) -> str:
    if not entrant.scores_like(anchor):
        return f"it is scored by other rules than {anchor.label}"
    shared = len(entrant.shared_with(anchor))
    return f"it can be compared with {anchor.label} on {shared:,} of that run's {len(anchor.ids):,} examples"
