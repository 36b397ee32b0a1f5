"""How often each class was answered as each other."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutscore.runs.run import Run

_MOST_CLASSES = 100
_MOST_MISTAKES = 8
_SHADES = 4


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
    def mistakes(self) -> list[tuple[str, str | None, int]]:
        wrong = [(true, answer, count) for (true, answer), count in self.counts.most_common() if true != answer]
        return wrong[:_MOST_MISTAKES]

    def rows(self) -> Iterator[tuple[str, list[tuple[int, str]]]]:
        """Each true class that occurred, with a count and a style for each of `answers`."""
        answers = self.answers
        for true in self.classes:
            if self.totals[true]:
                yield true, [self._cell(true, answer) for answer in answers]

    def _cell(self, true: str, answer: str | None) -> tuple[int, str]:
        count = self.counts[true, answer]
        shade = math.ceil(_SHADES * count / self.totals[true])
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
