"""Gathers pages into sets of eight, each with one paragraph that clearly has more characters than its seven rivals."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from cutscore.benchmarks.fox.sample.layout import Block, Page

_SET_SIZE = 8
_MARGIN = 1.25


@dataclass(frozen=True)
class PageSet:
    pages: Sequence[Page]
    rivals: Sequence[Block]
    """A paragraph of each page."""


def gather_sets(pages: Sequence[Page], count: int, generator: random.Random) -> list[PageSet]:
    """The winner takes each position equally often, and each rank by area too.

    A prompt gives the boxes, so "the largest box" would otherwise be right without a look at the pages.
    """
    positions, ranks = ([index % _SET_SIZE for index in generator.sample(range(count), count)] for _ in range(2))
    return [_gather(pages, position, rank, generator) for position, rank in zip(positions, ranks, strict=True)]


def _gather(pages: Sequence[Page], position: int, larger_boxes: int, generator: random.Random) -> PageSet:
    paragraphs = [(page, section.body) for page in pages for section in page.sections]
    for home, winner in generator.sample(paragraphs, len(paragraphs)):
        wanted = {True: larger_boxes, False: _SET_SIZE - 1 - larger_boxes}
        chosen: list[tuple[Page, Block]] = []
        # The margin holds whether or not a reader counts white space.
        limit = len("".join(winner.text.split())) / _MARGIN
        for page, body in generator.sample(paragraphs, len(paragraphs)):
            if len(body.text) > limit or page is home or any(page is taken for taken, _ in chosen):
                continue
            is_larger = body.box.area > winner.box.area
            if wanted[is_larger]:
                wanted[is_larger] -= 1
                chosen.append((page, body))
        generator.shuffle(chosen)
        chosen.insert(position, (home, winner))
        if len(chosen) == _SET_SIZE and len({page.language for page, _ in chosen}) > 1:
            return PageSet([page for page, _ in chosen], [body for _, body in chosen])
    raise RuntimeError("The sample pages hold too few paragraphs to make a set of eight.")
