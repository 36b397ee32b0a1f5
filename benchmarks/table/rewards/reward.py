"""What every reward is given, and must give."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from cutscore import Example, InputError, Metric, Response, Score, SetMetric
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.chat import text_in
from cutscore.benchmarks.table.records import Record
from cutscore.benchmarks.table.targets import any_target, each_target, text_targets
from cutscore.benchmarks.table.values import with_plain_gaps
from cutscore.metrics.parsers import boxed

TEXT_PARSERS = ("parser=tag", "parser=box", "parser=pattern")
TEXT_ARGUMENTS = (*TEXT_PARSERS, "target_separator")
_WORKED_SOLUTION = re.compile(r"\n#### \S+\Z")


@dataclass(frozen=True, kw_only=True, slots=True)
class Submission:
    """A response to one example, ready to be scored."""

    example: Example
    response: Response
    answer: str | None
    """What the table's parser found in the response."""

    @property
    def targets(self) -> list[Any]:
        return each_target(self.example.target)

    @property
    def is_incomplete(self) -> bool:
        """Whether the response was cut off, filtered or refused."""
        return self.response.ending not in (None, "finished")


class Reward(ABC):
    """One way to score a table: how it reads targets, what it declares, and how it scores a response."""

    metric: Metric
    takes: ClassVar[Sequence[str]] = TEXT_ARGUMENTS
    """The arguments, as `name` or `name=value`, that it heeds. One that only other rewards list is refused."""
    implied_by: ClassVar[Sequence[str]] = ()
    """The arguments that select it where `reward` is not given."""
    default_parser: ClassVar[str] = "text"
    ignores_case_by_default: ClassVar[bool] = False
    rests_on_judgements: ClassVar[bool] = False
    needs_text: ClassVar[bool] = True
    """False if it scores tool calls, which a column of responses cannot hold."""
    needs_target = True
    scores_objects = False
    """Whether it can score the JSON of an object that a function or a column gave in place of text."""

    def __init__(self, arguments: TableArguments) -> None:
        self.arguments = arguments
        self.ignores_case = self.ignores_case_by_default if arguments.ignore_case is None else arguments.ignore_case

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

    def criteria(self, record: Record) -> Mapping[str, Any]:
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

    def unfit_for_server(self) -> str | None:
        """Why a model that gets only the messages and tools could not earn it, if it could not."""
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
        text = with_plain_gaps(text)
        return text.casefold() if self.ignores_case else text

    @abstractmethod
    def score(self, submission: Submission) -> Score: ...


class AnyTargetReward(Reward):
    """For a reward whose target may be any JSON value, or none."""

    needs_target = False

    def read_target(self, cell: Any) -> Any:
        return any_target(cell, self.arguments)

    def target(self, record: Record) -> Any:
        return record.target
