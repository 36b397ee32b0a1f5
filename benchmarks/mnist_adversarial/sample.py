"""Fits a linear classifier to some of the shipped digits, and attacks it on others.

All arithmetic is on integers, so no machine's rounding or thread count can change an image.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cutscore.benchmarks.mnist_adversarial.digits import SIDE
from cutscore.data.cache import cached_folder

Integers = NDArray[np.int64]

# Columns of the sheet, which has a row for each digit. No image serves twice.
FITTING = range(28)
NORMAL = {"test": range(28, 44), "validation": range(44, 52), "train": range(52, 60)}
ATTACKED = {"test": range(60, 80), "validation": range(80, 90), "train": range(90, 100)}

_EPOCHS = 20
_MARGIN = 5_000_000


def sample_folder(epsilon: float, version: int | str) -> Path:
    levels = int(round(epsilon * 255, 6))
    return cached_folder(f"mnist-adversarial-sample-{version}-{levels}", lambda folder: _write(folder, levels))


def shipped(columns: range) -> tuple[Integers, Integers]:
    """The images in these columns of the sheet, each as one row of pixels, and their digits."""
    with Image.open(Path(__file__).parent / "data" / "digits.png") as sheet:
        tiles = np.asarray(sheet, dtype=np.int64).reshape(10, SIDE, -1, SIDE).transpose(2, 0, 1, 3)
    return tiles[columns].reshape(-1, SIDE * SIDE), np.tile(np.arange(10), len(columns))


def fit(images: Integers, digits: Integers) -> Integers:
    """The weights of an averaged perceptron with a margin, a row for each digit."""
    weights = np.zeros((10, SIDE * SIDE), dtype=np.int64)
    total = weights.copy()
    for _ in range(_EPOCHS):
        for image, digit in zip(images, digits, strict=True):
            scores = weights @ image
            scores[digit] -= _MARGIN
            if (rival := scores.argmax()) != digit:
                weights[digit] += image
                weights[rival] -= image
            total += weights
    return total


def attack(weights: Integers, image: Integers, digit: int, levels: int) -> Integers | None:
    """The image after one signed-gradient step (FGSM), or None unless that turns a right answer into a wrong one."""
    if (weights @ image).argmax() != digit:
        return None
    # Against a linear classifier, one of these steps, each towards another digit, is the strongest attack there is.
    steps = np.clip(image + levels * np.sign(weights - weights[digit]), 0, 255)
    leads = ((weights - weights[digit]) * steps).sum(axis=1)
    return steps[leads.argmax()] if leads.max() > 0 else None


def _write(folder: Path, levels: int) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    weights = fit(*shipped(FITTING))
    names = [*(f"pixel_{index}" for index in range(SIDE * SIDE)), "label", "is_adversarial"]
    for split in NORMAL:
        rows = [[*image, digit, 0] for image, digit in zip(*shipped(NORMAL[split]), strict=True)]
        for image, digit in zip(*shipped(ATTACKED[split]), strict=True):
            if (fooling := attack(weights, image, digit, levels)) is not None:
                rows.append([*fooling, digit, 1])
        parquet.write_table(pa.table(list(np.array(rows, dtype=np.uint8).T), names), folder / f"{split}.parquet")
