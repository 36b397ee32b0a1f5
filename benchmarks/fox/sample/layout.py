"""Sets a title, stories and figures in columns. Pictures and labels are both made from the result, so they agree."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cutscore.benchmarks.fox.sample.figures import FIGURE_HEIGHT, Figure, invent_figure
from cutscore.benchmarks.fox.sample.geometry import PAGE_HEIGHT, PAGE_WIDTH, Box
from cutscore.benchmarks.fox.sample.lettering import line_height, text_width, wrap
from cutscore.benchmarks.fox.sample.prose import Story, invent_stories, invent_title

_BODY_SIZES = {"en": (15, 16, 17, 18), "cn": (19, 20, 21)}
_TITLE_SIZE = 28
_GUTTER = 36
_GAP = 16


@dataclass(frozen=True)
class TextBlock:
    lines: Sequence[str]
    size: int
    left: int
    top: int

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def bottom(self) -> int:
        return self.line_top(len(self.lines))

    @cached_property
    def box(self) -> Box:
        width = max(text_width(line, self.size) for line in self.lines)
        return Box(self.left, self.top, self.left + width, self.bottom).padded(5, 1)

    def line_top(self, index: int) -> int:
        return self.top + index * line_height(self.size)


@dataclass(frozen=True)
class Section:
    heading: TextBlock
    body: TextBlock
    chinese: str
    summary: str


@dataclass(frozen=True)
class Page:
    name: str
    language: str
    title: TextBlock
    sections: Sequence[Section]
    figures: Sequence[Figure]

    @property
    def blocks(self) -> list[TextBlock]:
        """In reading order."""
        return [self.title, *(block for section in self.sections for block in (section.heading, section.body))]


def compose_page(name: str, language: str, generator: random.Random, figure_count: int = 0) -> Page:
    columns, size = generator.choice((2, 2, 3)), generator.choice(_BODY_SIZES[language])
    margin = generator.randint(32, 48)
    width = (PAGE_WIDTH - 2 * margin - (columns - 1) * _GUTTER) // columns
    title = TextBlock([invent_title(generator)[language]], _TITLE_SIZE, margin, margin)
    stories = invent_stories(generator)
    illustrated = generator.sample(range(columns), figure_count)
    sections: list[Section] = []
    figures = []
    for column in range(columns):
        left = margin + column * (width + _GUTTER)
        space = Box(left, title.bottom + 2 * _GAP, left + width, PAGE_HEIGHT - margin)
        sections_above_figure = generator.randint(0, 1) if column in illustrated else None
        first = len(sections)
        while len(sections) < len(stories):
            if len(sections) - first == sections_above_figure:
                figures.append(invent_figure(space._replace(bottom=space.top + FIGURE_HEIGHT), generator))
                space = space._replace(top=figures[-1].box.bottom + _GAP)
            section = _fit(stories[len(sections)], language, size, space, generator)
            if section is None:
                break
            sections.append(section)
            space = space._replace(top=section.body.bottom + _GAP)
    return Page(name, language, title, sections, figures)


def _fit(story: Story, language: str, size: int, space: Box, generator: random.Random) -> Section | None:
    """The story with as many details as fit, or None. A paragraph that ran into the next column would have no box."""
    width = space.right - space.left
    heading = TextBlock(wrap(story.heading[language], size + 4, width), size + 4, space.left, space.top)
    for details in range(generator.randint(2, len(story.details)), -1, -1):
        body = TextBlock(wrap(story.paragraph(details, language), size, width), size, space.left, heading.bottom + 7)
        if body.bottom <= space.bottom:
            return Section(heading, body, story.paragraph(details, "cn"), story.summary)
    return None
