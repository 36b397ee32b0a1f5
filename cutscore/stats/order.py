"""The random order in which a run that may stop early takes its examples."""

import hashlib
from collections.abc import Sequence


def drawn_order(ids: Sequence[str], seed: int, benchmark: str) -> list[str]:
    """Sorted by digest, so that a recorded seed gives the same order in every version of Python."""
    return sorted(ids, key=lambda id_: hashlib.sha256(ascii((seed, benchmark, id_)).encode()).digest())
