"""The prompt, the mix of texts and the reward."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal

from pydantic import Field

from cutscore import Benchmark, Example, Metric, Score
from cutscore.benchmarks.verbatim_copy.texts import generate
from cutscore.metrics.ordering import interleave
from cutscore.metrics.parsers import tagged
from cutscore.metrics.text import similarity

INSTRUCTION = "Copy the text below exactly, character for character. Put your copy between <answer> and </answer>."
# Shown answered before each text, so that a small model's score measures copying rather than knowing the format.
DEMONSTRATION = (
    {"role": "user", "content": f"{INSTRUCTION}\n\nseven lantern orbit K7-4410 quiet riv"},
    {"role": "assistant", "content": "<answer>seven lantern orbit K7-4410 quiet riv</answer>"},
)
DEFAULT_LENGTHS = {"words": 200, "json": 500, "csv": 500, "codes": 300, "mixed": 600}
PERCENT_OF_ALL = {"words": 20, "json": 20, "csv": 20, "codes": 25, "mixed": 15}


class VerbatimCopy(Benchmark):
    """Copy a text exactly, inside <answer> tags."""

    name: ClassVar[str] = "verbatim-copy"
    aliases: ClassVar[Sequence[str]] = ("verbatim_copy",)
    tags: ClassVar[Mapping[str, str]] = {"content_type": "words, json, csv, codes or mixed"}
    metrics: ClassVar[Mapping[str, Metric]] = {
        "reward": Metric(binary=True, doc="The same as exact_match"),
        "exact_match": Metric(binary=True, doc="1 if the answer is the text"),
        "levenshtein_similarity": Metric(doc="1 - edit distance / longer length"),
    }

    num_samples: int = Field(default=100, ge=1, le=1_000_000)
    """How many texts."""
    content_type: Literal["all", "words", "json", "csv", "codes", "mixed"] = "all"
    """The kind of text; all is 20% words, 20% json, 20% csv, 25% codes and 15% mixed."""
    target_length: int | None = Field(default=None, ge=1, le=1_000_000)
    """In characters; by default words 200, json 500, csv 500, codes 300 and mixed 600."""
    mean_fragment_length: int | None = Field(default=None, ge=1, le=1_000_000)
    """Build each text from slices of 0.5 to 1.5 times this length, joined with nothing between."""
    seed: int | None = None
    """With none, one is drawn for the run, printed and recorded."""

    def examples(self) -> Iterator[Example]:
        seed = random.getrandbits(31) if self.seed is None else self.seed
        slots = [(kind, number) for kind, count in self._counts().items() for number in range(count)]
        for kind, number in interleave(slots, lambda slot: slot[:1], seed):
            # A generator for each text, so that a text does not depend on how many there are.
            rng = random.Random(f"{seed}/{kind}/{number}")
            text = generate(kind, self.target_length or DEFAULT_LENGTHS[kind], self.mean_fragment_length, rng)
            yield Example(
                id=f"{kind}-{number}",
                messages=[*DEMONSTRATION, {"role": "user", "content": f"{INSTRUCTION}\n\n{text}"}],
                target=text,
                tags={"content_type": kind},
            )

    def score(self, example: Example, text: str) -> Score:
        answer = tagged(text, "answer")
        exact = float(answer == example.target)
        closeness = 0.0 if answer is None else similarity(answer, example.target)
        return Score(reward=exact, answer=answer, metrics={"exact_match": exact, "levenshtein_similarity": closeness})

    def scoring_settings(self) -> Mapping[str, object]:
        return {}  # every argument only chooses texts, which a baseline must match one by one

    def _counts(self) -> dict[str, int]:
        """Whole numbers of each kind, by largest remainder."""
        if self.content_type != "all":
            return {self.content_type: self.num_samples}
        counts = {kind: self.num_samples * percent // 100 for kind, percent in PERCENT_OF_ALL.items()}
        by_remainder = sorted(counts, key=lambda kind: -(self.num_samples * PERCENT_OF_ALL[kind] % 100))
        for kind in by_remainder[: self.num_samples - sum(counts.values())]:
            counts[kind] += 1
        return counts
