"""Orders examples so that every prefix is a fair sample."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def interleave(items: Iterable[T], strata: Callable[[T], Sequence[str]], seed: int) -> list[T]:
    """A seeded shuffle in which each prefix holds each stratum in proportion to its size.

    `strata` gives an item's values, most important first: with (kind, digit), kinds are balanced, and digits within
    each kind.
    """
    generator = random.Random(seed)
    shuffled = list(items)
    generator.shuffle(shuffled)

    def spread(group: list[T], depth: int) -> list[T]:
        if len(group) < 2 or depth == len(strata(group[0])):
            return group
        by_value: defaultdict[str, list[T]] = defaultdict(list)
        for item in group:
            by_value[strata(item)[depth]].append(item)
        placed = [
            ((rank + 0.5) / len(members), item)
            for members in by_value.values()
            for rank, item in enumerate(spread(members, depth + 1))
        ]
        return [item for _, item in sorted(placed, key=lambda pair: pair[0])]

    return spread(shuffled, 0)


def drawn_order(ids: Sequence[str], seed: int, benchmark: str) -> list[str]:
    """The order of a run that may stop early. It goes by digest, so that a seed gives it in any version of Python."""
    return sorted(ids, key=lambda id_: hashlib.sha256(ascii((seed, benchmark, id_)).encode()).digest())
