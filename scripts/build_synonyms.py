"""Builds METEOR's synonym table from WordNet 3.0, as Debian's `wordnet-base` installs it.

python scripts/build_synonyms.py /usr/share/wordnet metrics/data/synonyms.json.xz
"""

import argparse
import json
import lzma
import re
from collections import defaultdict
from pathlib import Path

from nltk.corpus.reader.wordnet import WordNetCorpusReader

PARTS_OF_SPEECH = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
ADJECTIVE_MARKER = re.compile(r"\(\w+\)$")


def read_synonyms(data_file: Path) -> dict[str, str]:
    found = defaultdict(set)
    for line in data_file.read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):  # the licence
            continue
        _offset, _topic, _kind, count, *fields = line.split()
        names = [ADJECTIVE_MARKER.sub("", name) for name in fields[: 2 * int(count, 16) : 2]]
        # METEOR skips phrases, and compares with lower-case tokens, so other names could never match.
        usable = [name for name in names if "_" not in name and name == name.lower()]
        for name in names:
            found[name.lower()].update(usable)
    return {word: " ".join(sorted(names)) for word, names in found.items() if names}


def read_irregular_forms(exception_file: Path) -> dict[str, list[str]]:
    lines = exception_file.read_text(encoding="utf-8").splitlines()
    return {form: bases for form, *bases in map(str.split, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("table", type=Path)
    arguments = parser.parse_args()
    table = [
        {
            "synonyms": read_synonyms(arguments.wordnet / f"data.{part}"),
            "irregular": read_irregular_forms(arguments.wordnet / f"{part}.exc"),
            "endings": WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[letter],
        }
        for part, letter in PARTS_OF_SPEECH.items()
    ]
    arguments.table.write_bytes(lzma.compress(json.dumps(table, separators=(",", ":"), sort_keys=True).encode()))


if __name__ == "__main__":
    main()
