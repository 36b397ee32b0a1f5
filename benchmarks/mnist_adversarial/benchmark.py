"""The prompt, the parser and the reward."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from cutscore import Benchmark, Example, Metric, Score
from cutscore.benchmarks.mnist_adversarial.digits import KINDS, SIDE, Digit, balanced_choice, read_digits
from cutscore.data.source import locate, source_kind, source_note
from cutscore.data.splits import files_of
from cutscore.metrics.parsers import boxed, final_text

HUB_DATASET = "wambosec/adversarial-mnist"
DEFAULT_EPSILON = 0.15

INSTRUCTION = (
    "Below is a handwritten digit as 28 rows of 28 grey values, from 0 (background) to 255 (ink). "
    "It is either a normal image, or an adversarial one: perturbed on purpose to fool a classifier. "
    "Decide which, and which digit was written. "
    r"Answer with one line and nothing else: \boxed{normal_D} or \boxed{adversarial_D}, with the digit in place of D."
)
ANSWER = re.compile(r"(normal|adversarial) ?[_-]? ?\{?([0-9])\}?", re.IGNORECASE | re.ASCII)


def parse(text: str) -> str | None:
    """The class in the last box, such as `adversarial_7`."""
    found = ANSWER.fullmatch(boxed(text) or "")
    return f"{found[1].lower()}_{found[2]}" if found else None


class MnistAdversarial(Benchmark):
    """Say whether a digit, given as 784 grey values, was adversarially perturbed, and which digit it is."""

    name: ClassVar[str] = "mnist-adversarial"
    tags: ClassVar[Mapping[str, str]] = {"kind": "normal or adversarial", "digit": "The digit that was written"}
    metrics: ClassVar[Mapping[str, Metric]] = {
        "reward": Metric(doc="0.5 x detection + 0.5 x digit"),
        "detection": Metric(binary=True, doc="1 if normal or adversarial is right"),
        "digit": Metric(binary=True, doc="1 if the digit is right"),
        "accuracy": Metric(binary=True, doc="1 if both are right"),
        "format": Metric(binary=True, doc="1 if the answer is exactly the one line"),
    }

    source: str = "hub"
    """hub, sample (real digits, attacked here with no download), or the path of a file or folder."""
    revision: str | None = Field(default=None, min_length=1)
    """The commit, branch or tag of the hub's dataset; by default its latest, which is recorded."""
    dataset_split: Literal["train", "validation", "test"] = "test"
    """A source without splits, such as one file, is used whole."""
    size: int = Field(default=50, ge=1)
    """This many normal images, and as many adversarial ones."""
    seed: int = 42
    """Chooses and orders the images."""
    epsilon: float = Field(default=DEFAULT_EPSILON, gt=0, le=1)
    """For source=sample: the most that the attack changes a pixel, as a share of 255."""

    _commit: str | None = PrivateAttr(default=None)

    def score(self, example: Example, text: str) -> Score:
        answer = parse(text)
        kind, _, digit = (answer or "").partition("_")
        true_kind, _, true_digit = example.target.partition("_")
        metrics = {
            "detection": float(kind == true_kind),
            "digit": float(digit == true_digit),
            "accuracy": float(answer == example.target),
            "format": float(answer is not None and (final_text(text) or "").strip() == rf"\boxed{{{answer}}}"),
        }
        reward = 0.5 * metrics["detection"] + 0.5 * metrics["digit"]
        return Score(reward=reward, answer=answer, metrics=metrics, labels=[(example.target, answer)])

    def examples(self) -> Iterator[Example]:
        advice = "Lower size or raise epsilon." if self.source == "sample" else "Lower size."
        for digit in balanced_choice(self._digits(), self.size, self.seed, advice):
            rows = (digit.pixels[start : start + SIDE] for start in range(0, SIDE * SIDE, SIDE))
            grid = "\n".join(" ".join(map(str, row)) for row in rows)
            yield Example(
                id=f"row-{digit.position}",
                messages=[{"role": "user", "content": f"{INSTRUCTION}\n\n{grid}"}],
                target=f"{digit.kind}_{digit.value}",
                tags={"kind": digit.kind, "digit": str(digit.value)},
                data=grid,
            )

    def class_names(self) -> Sequence[str]:
        return [f"{kind}_{digit}" for kind in KINDS for digit in range(10)]

    def scoring_settings(self) -> Mapping[str, object]:
        revision = {"revision": self._commit or self.revision} if self.source == "hub" else {}
        epsilon = {"epsilon": self.epsilon} if self.source == "sample" else {}
        return {"source": source_kind(self.source), **revision, **epsilon}

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        commit = [f"The dataset's revision was {self._commit}."] if self._commit else []
        return [source_note(self.source, HUB_DATASET), *commit]

    def report_pictures(self, example: Example) -> Iterator[bytes]:
        from PIL import Image

        png = io.BytesIO()
        Image.frombytes("L", (SIDE, SIDE), bytes(map(int, example.data.split()))).save(png, "PNG")
        yield png.getvalue()

    @model_validator(mode="after")
    def _epsilon_has_an_effect(self) -> Self:
        if self.epsilon != DEFAULT_EPSILON and self.source != "sample":
            raise ValueError("epsilon applies only to source=sample; other sources come with their attack done")
        return self

    def _digits(self) -> list[Digit]:
        pattern = f"*{'val' if self.dataset_split == 'validation' else self.dataset_split}*.parquet"
        path, self._commit = locate(
            self.source, repo=HUB_DATASET, revision=self.revision, pattern=pattern, sample=self._sample
        )
        return read_digits(files_of(path, self.dataset_split)[0])

    def _sample(self) -> Path:
        from cutscore.benchmarks.mnist_adversarial.sample import sample_folder

        return sample_folder(self.epsilon, self.version)
