"""The base class of every benchmark."""

from abc import abstractmethod
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from cutscore.core.errors import InputError
from cutscore.core.messages import images_in
from cutscore.core.types import Example, Message, Metric, Response, Score, SetMetric


class Benchmark(BaseModel):
    """A set of examples and a way to score a response. Its fields are its arguments.

    A field named `seed` whose value is None gets one seed, drawn for the whole run.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    name: ClassVar[str]
    aliases: ClassVar[Sequence[str]] = ()
    version: ClassVar[int | str] = 1
    """Raise it with any change that moves scores, so that older runs are refused as baselines."""
    metrics: ClassVar[Mapping[str, Metric | SetMetric]] = {}
    """Declare `reward` here too, unless it is any number from 0 to 1."""
    tags: ClassVar[Mapping[str, str]] = {}
    """What each of the examples' tags means, for `cutscore list`."""
    argument_headings: ClassVar[Mapping[str, str]] = {}
    """For `cutscore list`: the heading of each group of arguments, by the name of its first."""

    @abstractmethod
    def examples(self) -> Iterable[Example]:
        """The same examples in the same order for the same arguments. `--eval-examples N` takes the first N."""

    def score(self, example: Example, text: str) -> Score:
        """Score the raw text of a response."""
        if not overrides(type(self), "score_response"):
            raise NotImplementedError(f"{type(self).__name__} must define score or score_response")
        return self.score_response(example, Response(text=text))

    def score_response(self, example: Example, response: Response) -> Score:
        """Score the whole response. Override it in place of `score` to see judgements, tool calls and turns."""
        return self.score(example, response.text)

    def next_messages(
        self, example: Example, messages: Sequence[Message], rollout: int
    ) -> Sequence[Message] | Awaitable[Sequence[Message] | None] | None:
        """What follows the conversation so far, such as tool results, or None to end it. It may be async.

        It runs ahead of its test, outside fixtures and in any process, so it must work from its arguments.
        """
        return None

    def _judged_metrics(self) -> Iterable[str]:
        """The metrics that may rest on judgements, which another judge or criterion therefore unpairs."""
        return ("reward", *self.declared_metrics()) if overrides(type(self), "score_response") else ()

    def _context_input(self) -> str | None:
        """Where in each example's `inputs` the context of its response is, if the benchmark has that."""
        return None

    def _cells_read(self, example: Example) -> Mapping[str, str]:
        """What a template put into the prompt, by name. It is not `data`, since another template may read others."""
        return {}

    def _scorer_inputs(self, example: Example) -> object:
        """Any JSON value on which the score also depends. Where it changes, a baseline's response is scored again."""
        return None

    def _unfit_for_server(self) -> str | None:
        """Why a model that gets only the messages and tools would not see the whole task, if it would not."""
        return None

    def declared_metrics(self) -> Mapping[str, Metric | SetMetric]:
        """The metrics, for a benchmark whose arguments decide them."""
        return self.metrics

    def class_names(self) -> Sequence[str]:
        """The classes that `Score.labels` may name."""
        return ()

    def scoring_settings(self) -> Mapping[str, object]:
        """What a score depends on besides the model, the prompt and the examples. A baseline must match it."""
        return self.model_dump(mode="json", exclude={"seed"})

    def sets_own_count(self) -> bool:
        """Whether an argument has fixed the number of examples, so that `--eval-examples` does not apply."""
        return False

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        """Sentences that every report shows beside the scores on these examples."""
        return ()

    def report_warnings(self) -> Sequence[str]:
        """Sentences on what may make the scores mislead, such as a likely mistake in the arguments."""
        return ()

    def logged_responses(self, column: str) -> Mapping[str, str | None]:
        """Each example's response, by its id, as a column of the data holds it. None where it holds none."""
        raise InputError(f"{self.name} has no column {column!r} of responses: only tables have columns")

    def report_pictures(self, example: Example) -> Iterable[bytes]:
        """The image files of which the HTML report shows thumbnails."""
        return (image.read() for image in images_in(example.messages))


def overrides(kind: type[Benchmark], method: str) -> bool:
    return getattr(kind, method) is not getattr(Benchmark, method)
