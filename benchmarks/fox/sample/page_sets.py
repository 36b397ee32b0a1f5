"""Gathers pages into sets of eight, each with one paragraph that clearly has more characters than its seven rivals."""

import random
from collections import Counter
from collections.abc import Sequence

from cutscore.benchmarks.fox.sample.layout import Page, TextBlock

# With the winner's page, four of each language. Chinese comes first since it takes more room for a character, so it
# most easily supplies the boxes that are larger than the winner's and yet hold less.
_RIVAL_LANGUAGES = ("cn",) * 4 + ("en",) * 3
_SET_SIZE = len(_RIVAL_LANGUAGES) + 1
_MARGIN = 1.2

PageSet = list[tuple[Page, TextBlock]]
"""Eight pages, each with the paragraph that is compared."""


def gather_sets(pages: Sequence[Page], count: int, generator: random.Random) -> list[PageSet]:
    """Sets in which the longest paragraph takes each position equally often, and each rank by area too.

    A prompt gives the boxes, so "the largest box" would otherwise be right without a look at the pages.
    """
    positions, ranks = ([index % _SET_SIZE for index in generator.sample(range(count), count)] for _ in range(2))
    return [_gather(pages, position, rank, generator) for position, rank in zip(positions, ranks, strict=True)]


def _gather(pages: Sequence[Page], position: int, larger_boxes: int, generator: random.Random) -> PageSet:
    paragraphs = [(page, section.body) for page in pages for section in page.sections]
    generator.shuffle(paragraphs)
    for home, winner in paragraphs:
        if home.language != "en":
            continue
        wanted = Counter((language, index < larger_boxes) for index, language in enumerate(_RIVAL_LANGUAGES))
        chosen: PageSet = []
        taken = {home.name}
        for page, body in paragraphs:
            kind = page.language, body.box.area > winner.box.area
            if wanted[kind] and page.name not in taken and _clearly_beats(winner.text, body.text):
                wanted[kind] -= 1
                taken.add(page.name)
                chosen.append((page, body))
        if not wanted.total():
            generator.shuffle(chosen)
            chosen.insert(position, (home, winner))
            return chosen
    raise RuntimeError("This seed's sample pages cannot be made into a set of eight. Use another seed.")


def _clearly_beats(text: str, other: str) -> bool:
    """Whether the text is clearly the longer, with white space counted and without."""
    return len(text) >= _MARGIN * len(other) and len("".join(text.split())) >= _MARGIN * len("".join(other.split()))
