"""Small copies of an example's pictures, so that a run folder needs no dataset to be shown."""

import base64
import hashlib
import io
import math
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable

from cutscore.reports.html.pictures import READABLE

_SMALL_SIDE = 320
_READABLE_SIDE = 1280
_ALWAYS_READABLE = 250
_WORST_CASES = 16


class Thumbnails:
    """One process's copies. A readable one is eight times the size, so a long run keeps those of its worst cases."""

    def __init__(self) -> None:
        self._copies: dict[str, list[str]] = {}
        self._readable: set[str] = set()
        self._lowest: defaultdict[str, list[float]] = defaultdict(list)

    def of(self, benchmark: str, reward: float | None, pictures: Iterable[bytes]) -> tuple[list[str], dict[str, str]]:
        """The names of the case's copies, and by name those that were not given before, in base64."""
        readable = self._among_worst(benchmark, reward) or len(self._copies) < _ALWAYS_READABLE
        names: list[str] = []
        new: dict[str, str] = {}
        for picture in pictures:
            name = thumbnail_name(picture)
            if name not in (self._readable if readable else self._copies):
                copies = _copies_of(picture, name, readable=readable)
                sent = self._copies.get(name, ())
                new |= {each: base64.b64encode(copy).decode() for each, copy in copies.items() if each not in sent}
                self._copies[name] = list(copies) or [name]
                if readable:
                    self._readable.add(name)
            names += self._copies[name]
        return names, new

    def _among_worst(self, benchmark: str, reward: float | None) -> bool:
        lowest = self._lowest[benchmark]
        if reward is None or reward >= (lowest[-1] if len(lowest) == _WORST_CASES else math.inf):
            return False
        insort(lowest, reward)
        del lowest[_WORST_CASES:]
        return True


def thumbnail_name(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()[:20] + ".jpg"


def _copies_of(picture: bytes, name: str, *, readable: bool) -> dict[str, bytes]:
    """The picture's JPEG copies by name. There are none if it cannot be decoded."""
    from PIL import Image

    copies = {}
    try:
        with Image.open(io.BytesIO(picture)) as original:
            tiny = max(original.size) <= _SMALL_SIDE
            image = original if original.mode in ("L", "RGB") else original.convert("RGB")
            wanted = [(READABLE + name, _READABLE_SIDE, 30)] if readable and not tiny else []
            for copy, side, quality in [*wanted, (name, _SMALL_SIDE, 90 if tiny else 60)]:
                image.thumbnail((side, side), Image.Resampling.HAMMING, reducing_gap=1.0)
                image.save(content := io.BytesIO(), "JPEG", quality=quality, optimize=copy != name, comment="")
                copies[copy] = content.getvalue()
    except (OSError, ValueError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        return {}
    return copies
