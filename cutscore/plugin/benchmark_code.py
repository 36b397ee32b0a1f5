"""What the controller needs of the user's benchmarks. Under xdist only the workers have them, and answer for them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from cutscore.core.types import Message, Response, Score
from cutscore.runs.records import CaseKey

ByExample = Mapping[str, Mapping[str, Any]]
"""By benchmark, then id."""


class BenchmarkCode(Protocol):
    """The benchmarks' own code, in this process or in a worker. Unless said otherwise, it raises `InputError`."""

    def image(self, number: int) -> bytes:
        """The content of the image to which a request refers by that number."""

    def inputs(self, benchmarks: Sequence[str]) -> ByExample:
        """Each example's `inputs`."""

    def column(self, benchmarks: Sequence[str], name: str) -> ByExample:
        """The response that each example has in that column of its table."""

    def unplanned_ids(self, benchmarks: Sequence[str]) -> Mapping[str, Sequence[str]]:
        """Each benchmark's ids beyond `--eval-examples`, which are listed where responses come from a file."""

    def existing(self, benchmark: str, ids: Sequence[str]) -> Sequence[str]:
        """Those of the ids that the benchmark has, within `--eval-examples` or beyond."""

    def scores(self, responses: Sequence[tuple[CaseKey, Response]]) -> Sequence[Score]:
        """The scores of a baseline's responses, by today's code."""

    async def next_messages(self, key: CaseKey, following: Sequence[Message]) -> Sequence[Message]:
        """Empty where the episode ends. Raises `AttemptError`."""
