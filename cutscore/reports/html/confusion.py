"""How often each class was answered as each other."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutscore.runs.run import Run

_MOST_CLASSES = 100
_MOST_MISTAKES = 8
_SHADES = 4
_DENSE = 7
_LONGEST_HEADING = 10


@dataclass(frozen=True, slots=True)
class Confusion:
    classes: Sequence[str]
    counts: Counter[tuple[str, str | None]]
    """By true and answered class. None is no answer."""
    totals: Counter[str]
    """By true class."""
    left_out: int
    """Classes past the most that a matrix shows."""

    @property
    def answers(self) -> list[str | None]:
        return [*self.classes, *([None] if any(answer is None for _, answer in self.counts) else [])]

    @property
    def numbered(self) -> bool:
        """Whether the names are too long, or too many, to head the columns."""
        return max(map(len, self.classes)) > (_LONGEST_HEADING if len(self.classes) < _DENSE else 3)

    @property
    def dense(self) -> bool:
        return len(self.classes) >= _DENSE

    @property
    def mistakes(self) -> list[tuple[str, str | None, int]]:
        wrong = [(true, answer, count) for (true, answer), count in self.counts.most_common() if true != answer]
        return wrong[:_MOST_MISTAKES]

    def rows(self) -> Iterator[tuple[str, list[tuple[str | None, int, str]]]]:
        """Each true class, with each of `answers`, its count and its style."""
        answers = self.answers
        for true in self.classes:
            if self.totals[true] or self.numbered:  # a row is what names a numbered column
                yield true, [(answer, *self._cell(true, answer)) for answer in answers]

    def _cell(self, true: str, answer: str | None) -> tuple[int, str]:
        count = self.counts[true, answer]
        shade = math.ceil(_SHADES * count / max(self.totals[true], 1))
        return count, f"{'hit' if true == answer else 'miss'} s{shade}" if count else ""


def confusion_of(run: Run, benchmark: str) -> Confusion | None:
    declared = run.plan.benchmarks[benchmark].classes
    counts = Counter(pair for result in run.results_of(benchmark) for pair in result.labels) if declared else Counter()
    if not counts:
        return None
    totals: Counter[str] = Counter()
    mistaken: Counter[str | None] = Counter()
    for (true, answer), count in counts.items():
        totals[true] += count
        if true != answer:
            mistaken.update({true: count, answer: count})
    classes = list(dict.fromkeys([*declared, *(name for pair in counts for name in pair if name is not None)]))
    shown = set(sorted(classes, key=lambda name: (-mistaken[name], -totals[name]))[:_MOST_CLASSES])
    return Confusion([name for name in classes if name in shown], counts, totals, len(classes) - len(shown))
