"""The prompt and the reward. `moves.py` holds the parser."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import ClassVar, Literal

from pydantic import Field, PrivateAttr, field_validator

from cutscore import Benchmark, Example, Metric, Score, SetMetric
from cutscore.benchmarks.market_mood.batches import batches_of
from cutscore.benchmarks.market_mood.days import Day, carve_split, read_days
from cutscore.benchmarks.market_mood.moves import DIRECTIONS, Move, in_required_form, read_moves, written
from cutscore.benchmarks.market_mood.sample import write_sample
from cutscore.data.cache import cached_folder
from cutscore.data.source import locate, source_kind, source_note
from cutscore.data.splits import files_of
from cutscore.metrics.classification import MACRO_F1, WEIGHTED_F1, precision_of, recall_of
from cutscore.metrics.ordering import interleave

HUB_DATASET = "raeidsaqur/NIFTY"

TASK = "Predict the next daily move of SPY, the fund that tracks the S&P 500, from the market data and headlines below."
THINK = "First reason inside <think> and </think>."
ONE_DAY = "Answer with exactly two lines."
SEVERAL_DAYS = "There are {count} separate days. Answer with exactly two lines for each, in the order given."
FORM = (
    "The first line is one word: Rise, Fall or Neutral. Neutral means a change of at most 0.5% either way. "
    "The second line is the change as a percentage, with its sign and the % symbol."
)
WEIGHTS = {"reward_classification": 1.0, "reward_regression": 0.5, "reward_format": 0.2}


class MarketMood(Benchmark):
    """Predict the next move of the US stock market, and its size, from prices and headlines."""

    name: ClassVar[str] = "market-mood"
    aliases: ClassVar[Sequence[str]] = ("finalyser-env-market-mood",)
    tags: ClassVar[Mapping[str, str]] = {"label": "The true direction: Rise, Fall or Neutral. A batch has none."}
    metrics: ClassVar[Mapping[str, Metric | SetMetric]] = {
        "reward": Metric(range=(0.0, 1.7), doc="classification + 0.5 x regression + 0.2 x format"),
        "reward_classification": Metric(binary=True, doc="1 if the direction is right"),
        "reward_regression": Metric(doc="exp(-error / tolerance), in percentage points"),
        "reward_format": Metric(binary=True, doc="1 for exactly two lines a day, in the required form"),
        "accuracy": Metric(binary=True, doc="The share of days with the right direction"),
        "coverage": Metric(binary=True, doc="The share of days with a readable direction"),
        "f1": SetMetric(formula=MACRO_F1, not_by=("label",), doc="The mean F1 of the three directions"),
        "weighted_f1": SetMetric(formula=WEIGHTED_F1, not_by=("label",), doc="F1 weighted by each direction's days"),
        "precision": SetMetric(formula=precision_of("Rise"), not_by=("label",), doc="The precision of Rise"),
        "recall": SetMetric(formula=recall_of("Rise"), not_by=("label",), doc="The recall of Rise"),
    }

    source: str = "hub"
    """hub, sample (synthetic days, with no download), or the path of a file or folder."""
    revision: str = Field(default="9b8aef736cbaf6a7e9645ac20e8bd9b2344734d2", min_length=1)
    """The commit, branch or tag of the hub's dataset."""
    split: Literal["train", "valid", "validation", "test"] = "test"
    """valid and validation are the same."""
    max_examples: int = -1
    """At most this many examples; -1 for all."""
    tolerance: float = Field(default=0.5, gt=0)
    """The error, in percentage points, at which reward_regression has fallen to 1/e."""
    test_size: float = Field(default=0.2, gt=0, le=1)
    """For a source without splits: the share of its days that make the test split."""
    shuffle: bool = True
    """For a source without splits: draw the test days by the seed, rather than take the latest."""
    seed: int = 42
    """Orders the examples, and draws the test days of a source without splits."""
    use_think: bool = True
    """Ask for reasoning in <think> first."""
    batch_size: int = Field(default=1, ge=1)
    """The most days in one request. A batch is one example."""

    _commit: str | None = PrivateAttr(default=None)
    _carving_note: str | None = PrivateAttr(default=None)

    @field_validator("max_examples")
    @classmethod
    def _positive_or_all(cls, count: int) -> int:
        if count < 1 and count != -1:
            raise ValueError("must be at least 1, or -1 for all")
        return count

    def examples(self) -> list[Example]:
        examples = map(self._example, batches_of(self._days(), self.batch_size))
        ordered = interleave(examples, lambda example: list(example.tags.values()), self.seed)
        return ordered if self.max_examples == -1 else ordered[: self.max_examples]

    def score(self, example: Example, text: str) -> Score:
        truths = _truths(example)
        moves = read_moves(text, len(truths))
        labels = [(true.direction, move.direction if move else None) for true, move in zip(truths, moves, strict=True)]
        metrics = {
            "reward_classification": fmean(true == answered for true, answered in labels),
            "reward_regression": fmean(map(self._closeness, truths, moves)),
            "reward_format": float(in_required_form(text, len(truths))),
        }
        reward = sum(weight * metrics[name] for name, weight in WEIGHTS.items())
        answers = [asdict(move) if move else None for move in moves]
        if self.batch_size > 1:
            return Score(reward=reward, answer=answers if any(moves) else None, metrics=metrics, labels=labels)
        metrics |= {"accuracy": metrics["reward_classification"], "coverage": float(any(moves))}
        return Score(reward=reward, answer=answers[0], metrics=metrics, labels=labels)

    def declared_metrics(self) -> Mapping[str, Metric | SetMetric]:
        if self.batch_size == 1:
            return self.metrics
        # A mean over batches would give the days of a short batch more weight.
        return {
            **self.metrics,
            "reward_classification": Metric(doc="The share of a batch's days with the right direction"),
            "accuracy": SetMetric(formula="sum(tp) / sum(tp + fn)", doc=self.metrics["accuracy"].doc),
            "coverage": SetMetric(formula="sum(tp + fp) / sum(tp + fn)", doc=self.metrics["coverage"].doc),
        }

    def class_names(self) -> Sequence[str]:
        return DIRECTIONS

    def scoring_settings(self) -> Mapping[str, object]:
        revision = {"revision": self._commit or self.revision} if self.source == "hub" else {}
        return {"source": source_kind(self.source), **revision, **self.model_dump(include={"tolerance", "batch_size"})}

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        notes = [source_note(self.source, HUB_DATASET), self._carving_note, self._constant_answer_note(examples)]
        return list(filter(None, notes))

    def _days(self) -> list[Day]:
        path, self._commit = locate(
            self.source,
            repo=HUB_DATASET,
            revision=self.revision,
            pattern="valid.jsonl" if self.split == "validation" else f"{self.split}.jsonl",
            sample=lambda: cached_folder(f"{self.name}-sample-{self.version}", write_sample),
        )
        files, has_splits = files_of(path, self.split)
        days = read_days(files)
        if has_splits:
            return days
        chosen = carve_split(days, self.split, self.test_size, self.seed if self.shuffle else None)
        self._carving_note = (
            f"The source has no splits: with test_size={self.test_size:g}, "
            f"{len(chosen)} of its {len(days)} days make the {self.split} split."
        )
        return chosen

    def _example(self, days: Sequence[Day]) -> Example:
        data = "\n\n".join(f"Date: {day.date}\n{day.evidence}" for day in days)
        lines = ONE_DAY if len(days) == 1 else SEVERAL_DAYS.format(count=len(days))
        instruction = " ".join([TASK, THINK, lines, FORM] if self.use_think else [TASK, lines, FORM])
        return Example(
            id=days[0].id if self.batch_size == 1 else f"batch-{days[0].id}",
            messages=[{"role": "user", "content": f"{instruction}\n\n{data}"}],
            target="\n".join(written(day.direction, day.percent) for day in days),
            tags={"label": days[0].direction} if self.batch_size == 1 else {},
            data=data,
        )

    def _closeness(self, truth: Move, move: Move | None) -> float:
        if move is None or move.percent is None or truth.percent is None:
            return 0.0
        return math.exp(-abs(move.percent - truth.percent) / self.tolerance)

    def _constant_answer_note(self, examples: Sequence[Example]) -> str:
        truths = [_truths(example) for example in examples]
        counts = Counter(truth.direction for batch in truths for truth in batch)
        commonest = max(reversed(DIRECTIONS), key=counts.__getitem__)
        reward = fmean(
            self.score(example, f"{written(commonest, 0)}\n" * len(batch)).reward
            for example, batch in zip(examples, truths, strict=True)
        )
        return (
            f"Always answering {commonest} and 0% gets {counts[commonest] / counts.total():.1%} accuracy "
            f"and a reward of {reward:.3f} on these examples."
        )


def _truths(example: Example) -> list[Move]:
    lines = example.target.split("\n")
    return [Move(direction, float(percent[:-1])) for direction, percent in zip(lines[::2], lines[1::2], strict=True)]
