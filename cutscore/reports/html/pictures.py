"""The pictures that a page holds, and those that it finds beside it in the run's folder."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cutscore.core.key_shapes import SHORTEST_KEY
from cutscore.runs.run import PICTURES_FOLDER, Run

READABLE = "large-"
"""Leads the name of a picture's readable copy. The rest is the name of its small one."""
_READABLE_SHARE = 0.6


class Pictures:
    """A page's pictures, each held once. Readable copies leave some room for small ones."""

    def __init__(self, most: int, *, may_link: bool) -> None:
        self.encoded: list[str] = []
        self.size = 0
        self._most = most
        self._may_link = may_link
        self._known: dict[str, dict[str, Any]] = {}

    def add(self, run: Run, names: Sequence[str], room: int) -> list[dict[str, Any]]:
        """For each picture, its `place` in `encoded` if a copy fits, and the `file` of a better one that does not.

        The page may `link` to that file only from its run's folder.
        """
        pictures = dict.fromkeys(name.removeprefix(READABLE) for name in names)
        for small in pictures:
            if small not in self._known:
                self._known[small] = self._best_copies(run, small, min(self._most, room))
        return [self._known[small] for small in pictures]

    def _best_copies(self, run: Run, small: str, room: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, share in ((READABLE + small, _READABLE_SHARE), (small, 1.0)):
            content = run.picture(name)
            if held := self._held(content, room * share):
                return held | found
            if content and not found:
                found = {"file": f"{PICTURES_FOLDER}/{quote(Path(name).name)}", "link": self._may_link}
        return found

    def _held(self, content: bytes | None, room: float) -> dict[str, Any]:
        if not content or self.size + len(content) > room:  # encoding is slow, and only makes it longer
            return {}
        text = _in_short_words(base64.b64encode(content).decode())
        if self.size + len(text) + 3 > room:
            return {}
        self.encoded.append(text)
        self.size += len(text) + 3
        return {"place": len(self.encoded) - 1}


def _in_short_words(encoded: str) -> str:
    """Base64 with spaces, which browsers skip. A longer word may have a key's shape by chance, and be masked."""
    length = SHORTEST_KEY - 1
    return " ".join(encoded[start : start + length] for start in range(0, len(encoded), length))
