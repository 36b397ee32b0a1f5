"""Treats the ways in which people and models write one label as one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from cutscore.benchmarks.table.values import with_plain_gaps

_WRAPPED = re.compile(r"(\*\*|__|[*_`\"'])(?!\1)(.+)\1|[“‘](.+)[”’]", re.DOTALL)
_DEEPEST_WRAPPING = 3
_FINAL_STOPS = regex.compile(r"(?r)[\p{Terminal_Punctuation}\s]*")
_ENCLOSED = regex.compile(
    r"""(?sx) \p{Quotation_Mark} (?P<inner>.+) \p{Quotation_Mark} | (?P<stress>\*\*|__|[*_`]) (?P<inner>.+) (?P=stress)
    | \p{Ps}? (?P<inner>[^\p{Ps}\p{Pe},]+) \p{Pe}  # with a comma, as in [0, 1), the kind of bracket matters
    | [【「『《] (?P<inner>.+) [】」』》] | [¡¿] (?P<inner>.+)"""
)


class Spellings:
    """A set of labels, each under its commonest spelling."""

    def __init__(self, labels: Iterable[str], *, ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        tally = Counter(labels)
        self._by_key: dict[str, str] = {}
        self._seen: dict[str, str] = {}
        for label in sorted(tally, key=lambda label: (-tally[label], label)):
            self._seen[label] = self._by_key.setdefault(self._key(label), str(label))
        self.names = sorted(self._by_key.values())

    def __getitem__(self, label: str) -> str:
        """The usual spelling of one of the labels that were given."""
        return self._seen[label]

    def notes(self, subject: str) -> list[str]:
        """A sentence on the spellings that were merged, if any were."""
        pairs = [f"{label!r} as {name!r}" for label, name in self._seen.items() if label != name]
        ending = " and more." if len(pairs) > 10 else "."
        return [f"Read in {subject}: {', '.join(pairs[:10])}{ending}"] if pairs else []

    def _key(self, label: str) -> str:
        """The label without a final stop, quotes or emphasis. The marks in `C++`, `.NET` and `A*` stay."""
        key = " ".join(unicodedata.normalize("NFKC", with_plain_gaps(label)).split())
        for _ in range(_DEEPEST_WRAPPING):
            key = key.rstrip(".。") or key
            if (match := _WRAPPED.fullmatch(key)) and any(map(str.isalnum, key)):
                key = (match[2] or match[3]).strip()
        return key.casefold() if self._ignore_case else key


class Classes(Spellings):
    """A table's classes. An answer may add any script's punctuation, though targets that differ in it stay apart."""

    def __init__(self, labels: Iterable[str], *, ignore_case: bool) -> None:
        super().__init__(labels, ignore_case=ignore_case)
        by_bare: dict[str, str | None] = {}
        for key, name in self._by_key.items():
            bare = _bare(key)
            by_bare[bare] = None if bare in by_bare else name
        self._by_bare = by_bare | self._by_key

    def find(self, text: str) -> str | None:
        """The class that an answer names, if it names one."""
        key = self._key(text)
        return self._by_key.get(key) or self._by_bare.get(_bare(key))


def _bare(key: str) -> str:
    for _ in range(2 * _DEEPEST_WRAPPING):
        bare = key.removesuffix(stops[0]) if (stops := _FINAL_STOPS.match(key)) else key
        bare = match["inner"].strip() if (match := _ENCLOSED.fullmatch(bare)) else bare
        if bare == key or not any(map(str.isalnum, bare)):
            break
        key = bare
    return key
