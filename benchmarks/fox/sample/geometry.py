"""Positions on a page: in pixels, and on Fox's scale of 0 to 1000 along each axis."""

from typing import NamedTuple

PAGE_WIDTH, PAGE_HEIGHT = 768, 1024


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def padded(self, across: int, down: int) -> "Box":
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def scaled(self) -> list[int]:
        return scaled_point(self.left, self.top) + scaled_point(self.right, self.bottom)


def scaled_point(x: int, y: int) -> list[int]:
    return [round(1000 * x / PAGE_WIDTH), round(1000 * y / PAGE_HEIGHT)]
