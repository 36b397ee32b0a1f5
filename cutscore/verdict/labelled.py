"""What people's labels say of the judge: how often it agrees with them, and the rate that they would give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutscore.runs.labels import Label
from cutscore.stats.correction import corrected_interval
from cutscore.stats.intervals import Estimate, mean_interval
from cutscore.verdict.evidence import Evidence
from cutscore.verdict.measures import Floats, Measure, Rows
from cutscore.verdict.metric_kinds import AGREEMENT, CORRECTED, Kind, kind_of, labelled_criteria
from cutscore.verdict.summary import Disagreement


@dataclass(frozen=True, kw_only=True)
class Labelled(Measure):
    """A criterion's measure with people's labels. A skipped row is left out of the value, or counts as `stand_in`."""

    places: Rows
    """The example of each row of the sheet."""
    judge: Floats
    """The value of the verdict on each row."""
    people: Floats
    """Their label on each row, or NaN where they skipped it."""

    def skipped(self, rows: Rows) -> int:
        return int(np.isnan(self.people[np.isin(self.places, rows)]).sum())

    def labelled(self, rows: Rows) -> int:
        """How many of these examples have a label."""
        return len(np.intersect1d(self.places[~np.isnan(self.people)], rows))

    def estimate(self, rows: Rows) -> Estimate | None:
        found = self._estimate(rows)
        if not (found and self.stand_in is None and self.skipped(rows)):
            return found
        # The skipped rows need not be like the others, so the interval allows for any labels in them.
        lowest, highest = (replace(self, stand_in=end, failed=0 * self.failed)._estimate(rows) for end in self.bounds)
        assert lowest
        assert highest
        return replace(found, low=min(found.low, lowest.low), high=max(found.high, highest.high))

    def _estimate(self, rows: Rows) -> Estimate | None:
        raise NotImplementedError

    def _by_example(self, values: Floats) -> Floats:
        """Each example's mean of these values, or NaN if it has no label. Joined sheets may label two rollouts."""
        counted = ~np.isnan(self.people) | (self.stand_in is not None)
        places, filled = self.places[counted], np.nan_to_num(values[counted], nan=self.stand_in or 0)
        counts = np.bincount(places, minlength=len(self.scored))
        return np.asarray(np.bincount(places, filled, len(counts)) / np.where(counts, counts, np.nan))


class _Agreement(Labelled):
    def _estimate(self, rows: Rows) -> Estimate | None:
        agreed = self._by_example(1 - np.sign(abs(self.judge - self.people)))
        rows = rows[~np.isnan(agreed[rows])]
        return mean_interval(agreed[rows], self.clusters[rows], self.bounds) if len(rows) else None


class _Corrected(Labelled):
    def _estimate(self, rows: Rows) -> Estimate | None:
        judged, people = rows[self.scored[rows] > 0], self._by_example(self.people)
        if np.isnan(people[judged]).all():
            return None
        rates, verdicts = self.sums[judged, 0] / self.scored[judged], self._by_example(self.judge)[judged]
        found = corrected_interval(rates, verdicts, people[judged], self.clusters[judged], self.bounds)
        # A failed request has no response to label, so its share of the run stands at the worst.
        failed = self._counted_failures(rows).sum()
        share = float(failed / (failed + self.scored[rows].sum()))
        value, low, high = (end + share * ((self.stand_in or 0) - end) for end in (found.value, found.low, found.high))
        return Estimate(value, low, high, found.n)


def with_labels(evidence: Evidence, labels: Sequence[Label]) -> Evidence:
    """The evidence with each criterion's `_agreement` and `_corrected` measures."""
    benchmark, extra = evidence.benchmark, dict(evidence.extra)
    places = {example.id: place for place, example in enumerate(benchmark.examples)}
    for name in labelled_criteria(benchmark):
        own = [label for label in labels if (label.case.benchmark, label.criterion) == (benchmark.name, name)]
        fields: dict[str, Any] = vars(evidence.measures[name]) | {
            "places": np.array([places[label.case.id] for label in own], dtype=np.intp),
            "judge": np.array([label.judge for label in own], dtype=np.float64),
            "people": np.array([label.people for label in own], dtype=np.float64),
        }
        measures = {
            name + CORRECTED: _Corrected(**fields),
            name + AGREEMENT: replace(_Agreement(**fields), failed=np.zeros(len(places)), bounds=(0.0, 1.0)),
        }
        extra |= {metric: each for metric, each in measures.items() if kind_of(benchmark, metric) is Kind.LABELLED}
    return replace(evidence, extra=extra)


def disagreements_in(labels: Sequence[Label]) -> list[Disagreement]:
    return [
        Disagreement(**label.case._asdict(), criterion=label.criterion, judge=label.judge, people=label.people)
        for label in labels
        if label.people is not None and label.people != label.judge
    ]


def skipped_warnings(labels: Sequence[Label]) -> Iterator[str]:
    if skipped := [label.place for label in labels if label.people is None]:
        yield (
            f"the sheet of labels skips {len(skipped):,} of its {len(labels):,} rows in use, first {skipped[0]}. "
            "Rows count in their drawn order. Intervals allow for any label in those, and gates take the worst"
        )
