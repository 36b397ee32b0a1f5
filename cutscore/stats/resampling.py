"""What intervals and significance tests share: totals by cluster, in a form that is cheap to resample."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Statistic = Callable[[Floats], Floats]
"""From rows of totals to a value for each row."""

SEED = 0
_CELLS_AT_ONCE = 1 << 20


def cluster_totals(rows: Floats, clusters: ArrayLike) -> Floats:
    """The sum of each cluster's rows, in no particular order."""
    ids, members = np.unique(clusters, return_inverse=True)
    if len(members) != len(rows):
        raise ValueError(f"got {len(rows)} examples and {len(members)} cluster ids")
    if len(ids) == len(rows):
        return rows
    totals = np.zeros((len(ids), rows.shape[1]))
    np.add.at(totals, members, rows)
    return totals


def distinct_rows(rows: Floats) -> tuple[Floats, Integers]:
    """The distinct rows and how often each occurs, in an order that the order of the input does not change."""
    tally = Counter((row + 0.0).tobytes() for row in rows)  # adding 0 turns -0.0 into 0.0
    keys = sorted(tally)
    distinct = np.frombuffer(b"".join(keys)).reshape(len(keys), rows.shape[1])
    return distinct, np.array([tally[key] for key in keys], dtype=np.int64)


def batches(count: int, width: int) -> Iterator[range]:
    """`range(count)` in pieces, each small enough to hold as a matrix of this width."""
    step = max(1, _CELLS_AT_ONCE // max(1, width))
    return (range(start, min(start + step, count)) for start in range(0, count, step))
