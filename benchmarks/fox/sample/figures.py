"""Simple figures, as coloured shapes, each with the caption that describes it.

Captions are terse, since words that they all shared would earn marks without a look at the figure.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from cutscore.benchmarks.fox.sample.geometry import Box

FIGURE_HEIGHT = 160
COLORS = {
    "red": (220, 30, 30),
    "green": (20, 150, 50),
    "blue": (30, 80, 230),
    "yellow": (245, 205, 0),
    "purple": (140, 50, 180),
    "orange": (250, 130, 10),
}

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
# Corners as (degrees clockwise from the right, distance from the centre).
_OUTLINES = {
    "circles": [(angle, 18) for angle in range(0, 360, 10)],
    "squares": [(angle, 23) for angle in range(45, 360, 90)],
    "triangles": [(angle, 22) for angle in range(30, 360, 120)],
    "stars": [(18 + 36 * corner, 9 if corner % 2 == 0 else 21) for corner in range(10)],
}


@dataclass(frozen=True)
class Shape:
    color: str
    corners: Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Figure:
    box: Box
    shapes: Sequence[Shape]
    caption: str


def invent_figure(box: Box, generator: random.Random) -> Figure:
    return generator.choice((_rows_of_shapes, _bar_chart, _pie_chart))(box, generator)


def _rows_of_shapes(box: Box, generator: random.Random) -> Figure:
    shapes, rows = [], []
    colors, kinds = generator.sample(list(COLORS), 2), generator.sample(list(_OUTLINES), 2)
    for y, color, kind in zip((box.top + 48, box.bottom - 48), colors, kinds, strict=True):
        count = generator.randint(2, 4)
        for place in range(count):
            x = (box.left + box.right) // 2 + 24 * (2 * place + 1 - count)
            shapes.append(Shape(color, _around(x, y, _OUTLINES[kind])))
        rows.append(f"{_NUMBERS[count]} {color} {kind}")
    return Figure(box, shapes, f"{rows[0]} above {rows[1]}.".capitalize())


def _bar_chart(box: Box, generator: random.Random) -> Figure:
    color, count = generator.choice(list(COLORS)), generator.randint(3, 6)
    tallest = generator.randrange(count)
    shapes = []
    for place in range(count):
        left, base = (box.left + box.right) // 2 + 15 * (2 * place - count) + 4, box.bottom - 16
        top = base - (128 if place == tallest else generator.randint(24, 92))
        shapes.append(Shape(color, [(left, top), (left + 22, top), (left + 22, base), (left, base)]))
    caption = f"{_NUMBERS[count].capitalize()} {color} bars, the {_ORDINALS[tallest]} being the tallest."
    return Figure(box, shapes, caption)


def _pie_chart(box: Box, generator: random.Random) -> Figure:
    colors = generator.sample(list(COLORS), generator.randint(3, 5))
    weights = [10, *(generator.randint(3, 6) for _ in colors[1:])]
    start = generator.randrange(360)
    edges = [start + 360 * total // sum(weights) for total in accumulate(weights, initial=0)]
    x, y = (box.left + box.right) // 2, (box.top + box.bottom) // 2
    shapes = [
        Shape(color, _around(x, y, [(0, 0), *((angle, 66) for angle in [*range(first, last, 5), last])]))
        for color, (first, last) in zip(colors, pairwise(edges), strict=True)
    ]
    caption = f"A pie chart with {_NUMBERS[len(colors)]} slices, where {colors[0]} is largest."
    return Figure(box, shapes, caption)


def _around(x: int, y: int, corners: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return [
        (x + round(distance * math.cos(math.radians(angle))), y + round(distance * math.sin(math.radians(angle))))
        for angle, distance in corners
    ]
