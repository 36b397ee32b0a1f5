"""Reads and checks tables of digits: `label`, `is_adversarial` and 784 columns of pixels."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutscore import InputError
from cutscore.data.blocks import Block, read_blocks
from cutscore.metrics.ordering import interleave

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SIDE = 28
KINDS = ("normal", "adversarial")

_LABELS = ("label", "is_adversarial")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")


@dataclass(frozen=True, kw_only=True, slots=True)
class Digit:
    position: int
    """Among all the rows of the split, from 1."""
    kind: str
    value: int
    pixels: bytes


def read_digits(files: Sequence[Path]) -> list[Digit]:
    import numpy as np

    digits: list[Digit] = []
    for file in files:
        brightest = 0.0
        for block in read_blocks(file, required=_LABELS):
            values = _numbers(block, "label", 9, whole=True)
            flags = _numbers(block, "is_adversarial", 1, whole=True)
            # An attack may leave fractions, which the prompt's whole numbers round away.
            images = np.stack([_numbers(block, name, 255, whole=False) for name in _pixel_columns(block)], axis=1)
            brightest = max(brightest, images.max())
            for value, flag, image in zip(values, flags, images.round().astype(np.uint8), strict=True):
                kind = KINDS[int(flag)]
                digits.append(Digit(position=len(digits) + 1, kind=kind, value=int(value), pixels=image.tobytes()))
        if brightest <= 1:
            raise InputError(f"{file}: no pixel is above 1. Scale the grey values to run from 0 to 255.")
    return digits


def balanced_choice(digits: Sequence[Digit], size: int, seed: int, advice: str) -> list[Digit]:
    """`size` of each kind in turns, with the ten digits in proportion. A smaller size gives a prefix."""
    chosen = []
    for kind in KINDS:
        of_kind = [digit for digit in digits if digit.kind == kind]
        if len(of_kind) < size:
            raise InputError(f"size={size} needs {size} {kind} images, and this split has {len(of_kind)}. {advice}")
        chosen.append(interleave(of_kind, lambda digit: [str(digit.value)], seed)[:size])
    return [digit for pair in zip(*chosen, strict=True) for digit in pair]


def _pixel_columns(block: Block) -> list[str]:
    """A numbered series such as pixel_0, pixel_1 and so on, or else all the columns but the labels."""
    names = [name for name in block.columns if name not in _LABELS]
    series: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for numbered in filter(None, map(_NUMBERED.fullmatch, names)):
        series[numbered[1]].append((int(numbered[2]), numbered[0]))
    longest = max(series.values(), key=len, default=[])
    if len(longest) > len(names) / 2:
        # By number, since a tool that sorts keys puts pixel_10 before pixel_2.
        names = [name for _, name in sorted(longest)]
    if len(names) != SIDE * SIDE:
        found = f"{len(names)}, from {names[0]!r} to {names[-1]!r}" if names else "none"
        raise InputError(f"{block.file}: there must be 784 columns of pixels. Found {found}.")
    return names


def _numbers(block: Block, column: str, most: int, *, whole: bool) -> "NDArray[np.float64]":
    import numpy as np

    cells = block.columns[column]
    numbers = np.asarray(cells if isinstance(cells, np.ndarray) else list(map(_number, cells)), dtype=np.float64)
    valid = (numbers >= 0) & (numbers <= most) & ((numbers == numbers.round()) | (not whole))
    if not valid.all():
        index = int(valid.argmin())
        expected = "a whole number" if whole else "a number"
        raise block.fault(index, column, f"{str(cells[index])[:40]!r} is not {expected} from 0 to {most}.")
    return numbers


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        return {"false": 0.0, "true": 1.0}.get(str(cell).strip().lower(), math.nan)
