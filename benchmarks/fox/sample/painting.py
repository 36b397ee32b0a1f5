"""Turns a page into pixels. The images have a palette, which makes them quick to encode and small to send."""

from collections.abc import Mapping

from PIL import Image, ImageDraw

from cutscore.benchmarks.fox.sample.figures import COLORS
from cutscore.benchmarks.fox.sample.geometry import PAGE_HEIGHT, PAGE_WIDTH
from cutscore.benchmarks.fox.sample.layout import Page, TextBlock
from cutscore.benchmarks.fox.sample.lettering import draw_text

_GREYS = [(level, level, level) for level in range(0, 256, 17)]
_NEAREST_GREY = [round(level / 17) for level in range(256)]
_PALETTE = [channel for color in (*_GREYS, *COLORS.values()) for channel in color]
_RULE, _PANEL = _GREYS[9], _GREYS[14]


def paint_page(page: Page) -> Image.Image:
    text = Image.new("L", (PAGE_WIDTH, PAGE_HEIGHT), 255)
    for block in page.blocks:
        for index, line in enumerate(block.lines):
            draw_text(text, line, block.size, block.left, block.line_top(index))
    image = text.point(_NEAREST_GREY)
    image.putpalette(_PALETTE)
    pen = ImageDraw.Draw(image)
    rule_y = page.title.bottom + 10
    pen.line((page.title.left, rule_y, PAGE_WIDTH - page.title.left, rule_y), _RULE, width=2)
    for figure in page.figures:
        pen.rectangle(figure.box, _PANEL, _RULE)
        for shape in figure.shapes:
            pen.polygon(shape.corners, COLORS[shape.color], outline=_GREYS[3])
    return image


def with_frames(image: Image.Image, frames: Mapping[str, TextBlock]) -> Image.Image:
    """A copy with a frame of each named colour just outside its paragraph."""
    framed = image.copy()
    pen = ImageDraw.Draw(framed)
    for color, paragraph in frames.items():
        pen.rectangle(paragraph.box.padded(3, 3), outline=COLORS[color], width=3)
    return framed
