"""Reads and checks tables of digits: `label`, `is_adversarial` and 784 columns of pixels."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutscore import InputError
from cutscore.data.formats.cells import faults_in, fold
from cutscore.data.formats.data_file import DATASET_LIMITS, DataFile
from cutscore.data.formats.grid import HeaderSearch
from cutscore.data.formats.reading import read_sheet
from cutscore.metrics.ordering import interleave

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SIDE = 28
KINDS = ("normal", "adversarial")

_LABELS = ("label", "is_adversarial")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_BLOCK_ROWS = 2000
_PARQUET_LIMITS = replace(DATASET_LIMITS, most_bytes=2_000_000_000)  # since it is never held whole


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
        with faults_in(file):
            for places, columns in _blocks(file):
                values = _numbers(places, columns, "label", 9)
                flags = _numbers(places, columns, "is_adversarial", 1)
                images = np.stack([_numbers(places, columns, name, 255) for name in _pixel_columns(columns)], axis=1)
                if images.max() <= 1:
                    raise InputError("no pixel is above 1. Scale the grey values to run from 0 to 255.")
                # An attack may leave fractions, which the prompt's whole numbers round away.
                for value, flag, image in zip(values, flags, images.round().astype(np.uint8), strict=True):
                    kind = KINDS[int(flag)]
                    digits.append(Digit(position=len(digits) + 1, kind=kind, value=int(value), pixels=image.tobytes()))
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


def _blocks(path: Path) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Some rows at a time: where each is, and the cells by column. Rows of 784 cells are too large to hold them all."""
    file = DataFile(path=path, limits=DATASET_LIMITS, search=HeaderSearch([[name] for name in _LABELS]))
    if file.suffix == ".parquet":
        from cutscore.data.formats.parquet import read_batches

        yield from read_batches(replace(file, limits=_PARQUET_LIMITS), _BLOCK_ROWS)
        return
    rows = iter(read_sheet(file).rows)
    while block := list(islice(rows, _BLOCK_ROWS)):
        columns = {fold(name): [row.cells.get(name) for row in block] for name in block[0].cells}
        yield [row.place for row in block], columns


def _pixel_columns(columns: Mapping[str, Any]) -> list[str]:
    """A numbered series such as pixel_0, pixel_1 and so on, or else all the columns but the labels."""
    names = [name for name in columns if name not in _LABELS]
    series: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for numbered in filter(None, map(_NUMBERED.fullmatch, names)):
        series[numbered[1]].append((int(numbered[2]), numbered[0]))
    longest = max(series.values(), key=len, default=[])
    if len(longest) > len(names) / 2:
        # By number, since a tool that sorts keys puts pixel_10 before pixel_2.
        names = [name for _, name in sorted(longest)]
    if len(names) != SIDE * SIDE:
        found = f"{len(names)}, from {names[0]!r} to {names[-1]!r}" if names else "none"
        raise InputError(f"there must be 784 columns of pixels. Found {found}.")
    return names


def _numbers(places: Sequence[str], columns: Mapping[str, Any], name: str, most: int) -> "NDArray[np.float64]":
    import numpy as np

    if (cells := columns.get(name)) is None:
        raise InputError(f"there is no column {name!r}")
    numbers = np.asarray(cells if isinstance(cells, np.ndarray) else list(map(_number, cells)), dtype=np.float64)
    valid = np.isin(numbers, range(most + 1)) if name in _LABELS else (numbers >= 0) & (numbers <= most)
    if not valid.all():
        at = int(valid.argmin())
        expected = f"a whole number from 0 to {most}" if name in _LABELS else f"a number from 0 to {most}"
        raise InputError(f"in {places[at]}, the column {name!r} holds {str(cells[at])[:40]!r}, not {expected}")
    return numbers


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        return {"false": 0.0, "true": 1.0}.get(str(cell).strip().lower(), math.nan)
