"""Measures, wraps and draws text in the shipped font."""

import re
from functools import cache, lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

_FONT_FILE = Path(__file__).parent / "data" / "wqy-microhei-subset.ttf"
# What a line never breaks within: a word, a number or one Chinese character, with the punctuation that follows it.
_UNIT = re.compile(r"(?:[!-~]+|\S)[，。]? ?")


@lru_cache(maxsize=4096)
def text_width(text: str, size: int) -> int:
    return sum(_advance(character, size) for character in text)


def wrap(text: str, size: int, width: int) -> list[str]:
    lines = [""]
    used = 0
    for unit in _UNIT.findall(text):
        if used + text_width(unit.rstrip(), size) > width:
            lines.append("")
            used = 0
        lines[-1] += unit
        used += text_width(unit, size)
    return [line.rstrip() for line in lines]


def draw_text(image: Image.Image, text: str, size: int, left: int, top: int) -> None:
    """Draws in black on a grey image, within a line that is `line_height(size)` tall."""
    for unit in _UNIT.findall(text):
        image.paste(0, (left - 1, top), _stamp(unit, size))
        left += text_width(unit, size)


def line_height(size: int) -> int:
    return size * 3 // 2


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # The default engine is raqm where that is installed, and it places glyphs differently.
    return ImageFont.truetype(_FONT_FILE, size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _advance(character: str, size: int) -> int:
    return round(_font(size).getlength(character))


@lru_cache(maxsize=4096)
def _stamp(unit: str, size: int) -> Image.Image:
    """A word as a mask, which is many times faster to paste than to draw anew. A pixel each side is for overhangs."""
    mask = Image.new("L", (text_width(unit, size) + 2, line_height(size)))
    ImageDraw.Draw(mask).text((1, size * 9 // 8), unit, fill=255, font=_font(size), anchor="ls")
    return mask
