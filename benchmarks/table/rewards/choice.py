"""Scores a choice among options. Targets become letters."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from cutscore import Example, InputError, Metric, Response, Score
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.rewards.reward import TEXT_ARGUMENTS, Reward
from cutscore.benchmarks.table.targets import each_target
from cutscore.data.formats.cells import fold
from cutscore.metrics.choices import chosen

_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\]]?\.?")
_INDEX = re.compile(r"(\d{1,2})(?:\.0)?")  # pandas writes whole numbers so, in a column with a gap
_USUAL_COUNT = 5


class ChoiceReward(Reward):
    metric = Metric(binary=True, doc="The answer is the right option")
    takes = (*TEXT_ARGUMENTS, "first_index")
    implied_by = ("first_index", "choice_columns", "choices_column")

    def prepare(self, records: Sequence[Record]) -> None:
        targets = [(record, target) for record in records for target in each_target(record.target)]
        # Where the options are part of the prompt, only the targets tell how many there are.
        letters = [ascii_uppercase.index(match[1].upper()) for _, t in targets if (match := _LETTER.fullmatch(t))]
        self._unlisted = [""] * max(_USUAL_COUNT, 1 + max(letters, default=0))
        self._options = {record.id: record.options for record in records if record.options}
        self._first_index = self.arguments.first_index
        if self._first_index is None:
            self._first_index = _first_index([pair for pair in targets if _INDEX.fullmatch(pair[1])])
        # Options may be letters themselves, such as blood groups.
        self._by_text = all(_with_text(*pair) for pair in targets) and not all(_lettered(*pair) for pair in targets)
        for record, target in targets:
            if not self._places(record, target):
                listed = f"its {len(record.options)} options" if record.options else "an option"
                if self._first_index is not None:
                    listed += f" from {self._first_index}"
                advice = "correct it" if record.options else "give the argument choice_columns or choices_column"
                raise InputError(
                    f"{record.place} has the target {target[:40]!r}, which is not the letter, text or index of "
                    f"{listed}; {advice}"
                )

    def target(self, record: Record) -> str | list[str]:
        places = {place for target in each_target(record.target) for place in self._places(record, target)}
        letters = [ascii_uppercase[place] for place in sorted(places)]
        return letters if len(letters) > 1 else letters[0]

    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        letter = chosen(answer or "", self._options.get(example.id, self._unlisted))
        return Score(reward=float(letter in each_target(example.target)), answer=letter)

    def _places(self, record: Record, target: str) -> list[int]:
        """The options, counted from 0, that a target names by index, by letter or by text."""
        if self._first_index is not None and (index := _INDEX.fullmatch(target)):
            place = int(index[1]) - self._first_index
            return [place] if 0 <= place < len(record.options or ascii_uppercase) else []
        return (not self._by_text and _lettered(record, target)) or _with_text(record, target)


def _lettered(record: Record, target: str) -> list[int]:
    places = [ascii_uppercase.index(match[1].upper())] if (match := _LETTER.fullmatch(target)) else []
    return [place for place in places if place < len(record.options or ascii_uppercase)]


def _with_text(record: Record, target: str) -> list[int]:
    exact = [place for place, option in enumerate(record.options) if option == target]
    return exact or [place for place, option in enumerate(record.options) if fold(option) == fold(target)]


def _first_index(numbered: Sequence[tuple[Record, str]]) -> int | None:
    """0 or 1, if only that fits the targets that are whole numbers. None if they are the options' texts."""
    if not numbered or not numbered[0][0].options:
        return None
    rows = [(int(float(target)), len(record.options), _with_text(record, target)) for record, target in numbered]
    firsts = [first for first in (0, 1) if all(0 <= number - first < count for number, count, _ in rows)]
    place, target = numbered[0][0].place, numbered[0][1]
    if all(texts for _, _, texts in rows):
        if not firsts or any(all(number - first in texts for number, _, texts in rows) for first in firsts):
            return None
        raise InputError(
            f"{place} has the target {target!r}, which may be an option's text or its index; "
            "set the argument first_index to 0 or 1 for indices, or write the targets as letters"
        )
    if len(firsts) == 1:
        return firsts[0]
    if firsts:
        raise InputError(
            f"{place} has the target {target!r}, and no row shows whether the options count from 0 or from 1; "
            "set the argument first_index"
        )
    # No reading fits every row. Under the likeliest, the row that does not is named.
    fitting = {first: sum(0 <= number - first < count for number, count, _ in rows) for first in (0, 1)}
    likeliest = max(fitting, key=fitting.__getitem__)
    return likeliest if fitting[likeliest] > sum(bool(texts) for _, _, texts in rows) else None
