"""A character diff of an answer against its target."""

from typing import NamedTuple

from cutscore.reports.wording import clipped

_MOST_COMPARED = 12_000
"""Characters of each text: the work grows with the product of the lengths."""
_CONTEXT = 600
_SHORTEST_MATCH = 3
"""Shorter matches between two changes are chance, and would shred the words around them."""


class Change(NamedTuple):
    same: str
    """What both texts have before the change."""
    missing: str
    extra: str


def first_difference(target: str, answer: str) -> int:
    from rapidfuzz.distance import Prefix

    return Prefix.similarity(target, answer)


def character_diff(target: str, answer: str) -> tuple[list[Change], bool]:
    """The changes that turn the target into the answer, and whether they reach the end of both."""
    from rapidfuzz.distance import LCSseq, Levenshtein

    start = first_difference(target, answer)
    whole = max(len(target), len(answer)) <= start + _MOST_COMPARED
    old, new = target[start : start + _MOST_COMPARED], answer[start : start + _MOST_COMPARED]
    changes = []
    same, old_from, new_from = target[:start], 0, 0
    # Unrelated texts share up to half of their characters by chance, and read best as one replacement.
    related = 2 * LCSseq.similarity(old, new) > min(len(old), len(new))
    for old_at, new_at, size in Levenshtein.editops(old, new).as_matching_blocks() if related else ():
        if size >= _SHORTEST_MATCH or (size and old_at + size == len(old) and new_at + size == len(new)):
            changes.append(Change(clipped(same, _CONTEXT), old[old_from:old_at], new[new_from:new_at]))
            same, old_from, new_from = old[old_at : old_at + size], old_at + size, new_at + size
    changes.append(Change(clipped(same, _CONTEXT), old[old_from:], new[new_from:]))
    return changes, whole
