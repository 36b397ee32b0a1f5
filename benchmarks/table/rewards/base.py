"""What every reward is given, and must give."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutscore import Example, Metric, Response, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.chat import text_in
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.targets import any_target, each_target, text_targets


@dataclass(frozen=True, kw_only=True, slots=True)
class Attempt:
    example: Example
    response: Response
    answer: str | None
    """What the table's parser found in the response."""

    @property
    def targets(self) -> list[Any]:
        return each_target(self.example.target)


class Reward(ABC):
    """Its methods are called in the order in which they stand."""

    metric: Metric
    needs_target = True

    def __init__(self, arguments: TableArguments) -> None:
        self.arguments = arguments

    def read_target(self, cell: Any) -> Any:
        """A record's target, or None if the cell is empty. Raises CellError."""
        return text_targets(cell, self.arguments)

    def read_reply(self, message: Mapping[str, Any]) -> Any:
        """The same, from the assistant's message that ends a chat."""
        return self.read_target(text_in(message))

    def prepare(self, records: Sequence[Record]) -> None:  # noqa: B027 - most rewards need nothing
        """Learn what only all the rows together show. Raises InputError."""

    def target(self, record: Record) -> Any:
        """The example's target."""
        target = record.target
        return list(map(self.spelling, target)) if isinstance(target, list) else self.spelling(target)

    def spelling(self, target: str) -> str:
        return str(target)

    def criteria(self, record: Record) -> Mapping[str, str]:
        shared = self.arguments.criteria
        return {**shared, "criterion": record.criterion} if record.criterion else shared

    def further_metrics(self) -> Mapping[str, Metric | SetMetric]:
        return {}

    def class_names(self) -> Sequence[str]:
        return ()

    def settings(self) -> Mapping[str, object]:
        """What it adds to the signature."""
        return {}

    def scorer_inputs(self, example: Example) -> object:
        """What the score depends on besides the target, the response and the settings."""
        return None

    def notes(self) -> Sequence[str]:
        return ()

    def warnings(self, records: Sequence[Record]) -> Iterable[str]:
        """Of targets that a right answer would miss."""
        return ()

    @abstractmethod
    def score(self, attempt: Attempt) -> Score: ...


class AnyTarget(Reward):
    """For a reward whose target may be any JSON value, or none."""

    needs_target = False

    def read_target(self, cell: Any) -> Any:
        return any_target(cell, self.arguments)

    def target(self, record: Record) -> Any:
        return record.target
