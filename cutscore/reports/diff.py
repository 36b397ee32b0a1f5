"""The difference between two texts: by whole words and numbers."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

LONG = 200
_MOST_COMPARED = 20_000
"""Characters of each text: the work grows with the product of the lengths."""
_CONTEXT = 40
_SHORTEST_MATCH = 3
"""Shorter matches between two changes are chance, and would shred the words around them."""
_SHORTEST_PHRASE = 20
"""The same, for long texts that are mostly different."""
# Chinese and Japanese have no spaces, so each of their characters is a word. JSON has none either.
_WORD = re.compile(r'(?:[^\s\u2e80-\u9fff\uff00-\uffef"(){}\[\],:;=]|(?<=\d)[,:](?=\d)){1,40}|\s+|.')


class Piece(NamedTuple):
    """A stretch of a difference."""

    kind: Literal["same", "del", "ins", "space", "fold"]
    text: str
    """For a fold, what it stands for. For `space`, the new text, which differs only in its white space."""


def first_difference(old: str, new: str) -> int:
    from rapidfuzz.distance import Prefix

    return Prefix.similarity(old, new)


def telling_difference(old: object, new: object) -> list[Piece]:
    """The difference as reports show it, with changes of white space apart. Empty if the texts share nothing."""
    if not (isinstance(old, str) and isinstance(new, str)) or old == new:
        return []
    pieces: list[Piece] = []
    for piece in difference(old, new):
        last = pieces[-1] if pieces else Piece("same", "")
        if (last.kind, piece.kind) == ("del", "ins") and "".join(last.text.split()) == "".join(piece.text.split()):
            pieces[-1] = Piece("space", piece.text)
        else:
            pieces.append(piece)
    # Whatever stands beside it, white space that came or went is no misread word.
    pieces = [
        Piece("space", text if kind == "ins" else "")
        if kind in ("del", "ins") and text.isspace()
        else Piece(kind, text)
        for kind, text in pieces
    ]
    return pieces if any(piece.kind in ("same", "space") for piece in pieces) else []


def difference(old: str, new: str) -> list[Piece]:
    """What turns the old text into the new."""
    long = max(len(old), len(new)) > LONG
    start = max(first_difference(old, new) - _CONTEXT, 0) if max(len(old), len(new)) > _MOST_COMPARED else 0
    end = start + _MOST_COMPARED
    old_words, new_words = (_WORD.findall(text[start:end]) for text in (old, new))
    pieces = [Piece("fold", f"{start:,} characters the same")] if start else []
    for same, missing, extra in _changes(old_words, new_words, long):
        pieces += _folded(same) if long else [Piece("same", same)]
        pieces += [Piece("del", missing), Piece("ins", extra)]
    if max(len(old), len(new)) > end:
        pieces.append(Piece("fold", "the rest is too long to compare"))
    return [piece for piece in pieces if piece.text]


def _changes(old: Sequence[str], new: Sequence[str], long: bool) -> Iterator[tuple[str, str, str]]:
    """What both have before each change, what only the old has, and what only the new has."""
    from rapidfuzz.distance import Levenshtein

    blocks = Levenshtein.editops(old, new).as_matching_blocks()
    shared = sum(len("".join(old[at : at + size]).strip()) for at, _, size in blocks)
    shortest = _SHORTEST_MATCH if not long or 2 * shared >= sum(map(len, old)) else _SHORTEST_PHRASE
    kept = []
    for old_at, new_at, size in blocks:
        text = "".join(old[old_at : old_at + size])
        at_an_end = old_at == new_at == 0 or (old_at + size, new_at + size) == (len(old), len(new))
        if size and (at_an_end or len(text.strip()) >= shortest):
            kept.append((old_at, new_at, size, text))
    # Unrelated texts share a little by chance, and read best as one replacement.
    if shortest == _SHORTEST_MATCH and 4 * sum(size for _, _, size, _ in kept) < min(len(old), len(new)):
        kept = []
    same, old_from, new_from = "", 0, 0
    for old_at, new_at, size, text in kept:
        yield same, "".join(old[old_from:old_at]), "".join(new[new_from:new_at])
        same, old_from, new_from = text, old_at + size, new_at + size
    yield same, "".join(old[old_from:]), "".join(new[new_from:])


def _folded(same: str) -> list[Piece]:
    if len(same) <= 4 * _CONTEXT:
        return [Piece("same", same)]
    head = same[:_CONTEXT].rpartition(" ")[0] or same[:_CONTEXT]
    tail = same[-_CONTEXT:].partition(" ")[2] or same[-_CONTEXT:]
    hidden = len(same) - len(head) - len(tail)
    return [Piece("same", head), Piece("fold", f"{hidden:,} characters the same"), Piece("same", tail)]
