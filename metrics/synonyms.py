"""WordNet 3.0's synonyms, from a table that ships with the package, so that nothing is downloaded."""

import json
import lzma
from functools import cache
from importlib.resources import files
from typing import Any


def synonyms(word: str) -> set[str]:
    """The lower-case single words that share a sense with `word`, or with a word of which it is an inflection."""
    found: set[str] = set()
    for part_of_speech in _table():
        bases = part_of_speech["irregular"].get(word) or [
            word.removesuffix(ending) + base for ending, base in part_of_speech["endings"] if word.endswith(ending)
        ]
        for form in (word, *bases):
            found.update(part_of_speech["synonyms"].get(form, "").split())
    return found


@cache
def _table() -> Any:
    return json.loads(lzma.decompress((files("cutscore.metrics") / "data" / "synonyms.json.xz").read_bytes()))
