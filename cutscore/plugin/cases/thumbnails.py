"""Small copies of an example's pictures, so that a run folder needs no dataset to be shown."""

import base64
import hashlib
import io
import math
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable

from cutscore.runs.records import Result

_SMALL_SIDE = 320
_READABLE_SIDE = 1280
_WORST_CASES = 16


class Thumbnails:
    """One process's copies. A readable one is eight times the size, so only the worst cases so far get one."""

    def __init__(self) -> None:
        self._sent: set[str] = set()
        self._lowest: defaultdict[str, list[float]] = defaultdict(list)

    def of(self, result: Result, pictures: Iterable[bytes]) -> tuple[list[str], dict[str, str]]:
        """The names of the case's copies, and by name those that were not given before, in base64."""
        readable = self._among_worst(result)
        names, new = [], {}
        for picture in pictures:
            name = thumbnail_name(picture)
            if readable or f"large-{name}" in self._sent:
                name = f"large-{name}"
            if name not in self._sent and (copy := make_thumbnail(picture, readable=readable)):
                new[name] = base64.b64encode(copy).decode()
            names.append(name)
        self._sent.update(names)
        return names, new

    def _among_worst(self, result: Result) -> bool:
        lowest = self._lowest[result.benchmark]
        if result.reward is None or result.reward >= (lowest[-1] if len(lowest) == _WORST_CASES else math.inf):
            return False
        insort(lowest, result.reward)
        del lowest[_WORST_CASES:]
        return True


def thumbnail_name(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()[:20] + ".jpg"


def make_thumbnail(picture: bytes, *, readable: bool = False) -> bytes | None:
    """None for a picture that cannot be decoded, which costs the report a picture and the run nothing."""
    from PIL import Image

    side, quality = (_READABLE_SIDE, 30) if readable else (_SMALL_SIDE, 60)
    try:
        with Image.open(io.BytesIO(picture)) as original:
            tiny = max(original.size) <= _SMALL_SIDE
            image = original if original.mode in ("L", "RGB") else original.convert("RGB")
            image.thumbnail((side, side), Image.Resampling.HAMMING, reducing_gap=1.0)
            image.save(content := io.BytesIO(), "JPEG", quality=90 if tiny else quality, optimize=readable)
    except (OSError, ValueError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        return None
    return content.getvalue()
