"""Runs the code of the benchmarks that this process has collected."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice

import pytest

from cutscore.core.errors import InputError
from cutscore.core.escaping import one_line
from cutscore.core.images import Image
from cutscore.core.messages import is_message, replace_images
from cutscore.core.types import Example, Message, Response, Score
from cutscore.fetching.requests import image_part
from cutscore.models.model import AttemptError
from cutscore.models.tool_calls import fits_journal
from cutscore.models.user_code import call_user
from cutscore.plugin.benchmark_code import ByExample
from cutscore.runs.planning import LoadedBenchmark
from cutscore.runs.records import MOST_RESPONSE_BYTES, CaseKey

# A generator of examples need not end.
_MOST_EXAMPLES_SEARCHED = 200_000


class LocalBenchmarks:
    """A `BenchmarkCode` over the benchmarks that this process has loaded."""

    def __init__(self) -> None:
        self.loaded: dict[str, LoadedBenchmark] = {}
        self.examples: dict[str, dict[str, Example]] = {}
        self.images: list[Image] = []
        """By the numbers that requests give them."""
        self._released = False

    def release_examples(self) -> None:
        """Save memory once tests run: each case holds its own example, and only episodes look up others."""
        if not self._released:
            self.examples = {name: some for name, some in self.examples.items() if self.loaded[name].has_episodes}
        self._released = True

    def image(self, number: int) -> bytes:
        return self.images[number].read()

    def inputs(self, benchmarks: Sequence[str]) -> ByExample:
        inputs = {name: {id_: dict(each.inputs) for id_, each in self.examples[name].items()} for name in benchmarks}
        for name, some in inputs.items():
            try:
                json.dumps(some, allow_nan=False, sort_keys=True)
            except (TypeError, ValueError) as error:
                raise InputError(f"{name}: the inputs of its examples must be JSON values: {error}") from None
        return inputs

    def column(self, benchmarks: Sequence[str], name: str) -> ByExample:
        return {each: dict(self.loaded[each].benchmark.logged_responses(name)) for each in benchmarks}

    def unplanned_ids(self, benchmarks: Sequence[str]) -> Mapping[str, Sequence[str]]:
        return {name: self.loaded[name].other_ids for name in benchmarks}

    def existing(self, benchmark: str, ids: Sequence[str]) -> Sequence[str]:
        missing = set(ids)
        for example in islice(self.loaded[benchmark].benchmark.examples(), _MOST_EXAMPLES_SEARCHED):
            missing.discard(example.id)
            if not missing:
                break
        return [id_ for id_ in ids if id_ not in missing]

    def scores(self, responses: Sequence[tuple[CaseKey, Response]]) -> Sequence[Score]:
        scores = []
        for key, response in responses:
            try:
                scores.append(self.loaded[key.benchmark].score(self.examples[key.benchmark][key.id], response))
            except (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception) as error:
                raise InputError(f"the scorer failed on {key} ({one_line(repr(error), 300)})") from None
        return scores

    async def next_messages(self, key: CaseKey, following: Sequence[Message]) -> Sequence[Message]:
        example = self.examples[key.benchmark][key.id]
        # Its own copy, since rollouts share the example and the model must get its messages back unchanged.
        conversation = [*replace_images(example.messages, lambda image: image), *json.loads(json.dumps(following))]
        function = self.loaded[key.benchmark].benchmark.next_messages
        return _checked(await call_user(function, example, conversation, key.rollout))


def _checked(returned: object) -> Sequence[Message]:
    messages = [returned] if isinstance(returned, dict) else [] if returned is None else returned
    if not (isinstance(messages, list | tuple) and all(map(is_message, messages))):
        raise AttemptError(f"it must return a list of chat messages or None, but returned {returned!r}")
    try:
        text = json.dumps(replace_images(messages, image_part), allow_nan=False)
    except (TypeError, ValueError, OSError, RecursionError) as error:
        raise AttemptError(f"its messages must be JSON values: {error}") from None
    if len(text) > MOST_RESPONSE_BYTES:
        raise AttemptError(f"its messages are past the limit of {MOST_RESPONSE_BYTES >> 20} MiB")
    checked: list[Message] = json.loads(text)
    if not fits_journal(checked):
        raise AttemptError("its messages are nested too deeply")
    return checked
