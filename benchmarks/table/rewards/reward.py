"""The base class of a table's rewards."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from cutscore import Example, InputError, Metric, Response, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.targets import each_target, text_targets
from cutscore.benchmarks.table.values import as_json, with_plain_gaps
from cutscore.data.formats.cells import Number
from cutscore.metrics.parsers import boxed

TEXT_PARSERS = ("parser=tag", "parser=box", "parser=pattern")
TEXT_ARGUMENTS = (*TEXT_PARSERS, "target_separator")
_WORKED_SOLUTION = re.compile(r"\n#### \S+\Z")


class Reward(ABC):
    """One way to score a table. It reads each row's target, is prepared on all the rows, and then scores responses."""

    metric: Metric
    takes: ClassVar[Sequence[str]] = TEXT_ARGUMENTS
    """The arguments, as `name` or `name=value`, that it heeds. One that only other rewards list is refused."""
    implied_by: ClassVar[Sequence[str]] = ()
    """The arguments that select it where `reward` is not given."""
    ignores_case = False
    needs_target = True
    scores_objects = False
    """Whether it can score the JSON of an object that a function or a column gave in place of text."""

    # A reward's `prepare` sets these where they depend on the table.
    further_metrics: Mapping[str, Metric | SetMetric] = {}
    class_names: Sequence[str] = ()
    notes: Sequence[str] = ()
    settings: Mapping[str, object] = {}
    """What it adds to the signature."""
    unfit_for_server: str | None = None
    """Why a model that gets only the messages and tools could not earn it, if it could not."""

    def __init__(self, arguments: TableArguments) -> None:
        self.arguments = arguments
        self.criteria = arguments.criteria
        if arguments.ignore_case is not None:
            self.ignores_case = arguments.ignore_case

    def read_target(self, cell: Any) -> Any:
        """A record's target, or None if the cell is empty. Raises CellError."""
        return text_targets(cell, self.arguments)

    def read_reply(self, message: Mapping[str, Any]) -> Any:
        """The same, from the assistant's message that ends a chat."""
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(str(part.get("text", "")) for part in content)
        return self.read_target(content)

    @abstractmethod
    def prepare(self, records: Sequence[Record]) -> None:
        """Check the rows, and learn what only all of them together show. Raises InputError."""

    def target(self, record: Record) -> Any:
        """The example's target."""
        target = record.target
        return list(map(self.spelling, target)) if isinstance(target, list) else self.spelling(target)

    def spelling(self, target: Any) -> Any:
        """One of a row's right answers, as the example holds it."""
        return str(target) if isinstance(target, Number) else target

    def scorer_inputs(self, example: Example) -> object:
        """What the score depends on besides the target, the response and the settings."""
        return None

    def refuse_worked_solutions(self, records: Sequence[Record]) -> None:
        """Raises InputError if every target ends as GSM8K's do, in `#### 4`."""
        worked = (isinstance(record.target, str) and _WORKED_SOLUTION.search(record.target) for record in records)
        if not self.arguments.target_pattern and all(worked):
            raise InputError(
                "each target is a worked solution, which no answer would match; add target_pattern='#### (.*)' and "
                "parser=last_number, or target_pattern='(?s).+' to require all of it"
            )

    def in_box(self, response: str) -> str | None:
        """The answer under `parser=box`."""
        return boxed(response)

    def comparable(self, text: str) -> str:
        """The form in which an answer and a target are compared as text."""
        text = with_plain_gaps(text)
        return text.casefold() if self.ignores_case else text

    @abstractmethod
    def score(self, example: Example, response: Response, answer: str | None) -> Score:
        """Score a response, in which the table's parser found `answer`."""


class AnyTargetReward(Reward):
    """A reward whose target may be any JSON value, or none."""

    needs_target = False

    def read_target(self, cell: Any) -> Any:
        if any(isinstance(item, list | dict) for item in each_target(cell)):
            return as_json(cell)
        return super().read_target(cell)


def is_incomplete(response: Response) -> bool:
    """Whether the response was cut off, filtered or refused."""
    return response.ending not in (None, "finished")
