"""Finds the files of a dataset's split."""

import re
from collections.abc import Sequence
from pathlib import Path

from cutscore import InputError

_FORMAT = re.compile(r"\.(?:parquet|jsonl|json|csv|tsv)(?:\.gz)?$", re.IGNORECASE)
_SPLIT_BY_WORD = {"train": "train", "test": "test", **dict.fromkeys(["validation", "valid", "val"], "validation")}


def files_of(source: Path, split: str) -> tuple[list[Path], bool]:
    """The files to read, and whether the source has splits. If it has none, they are all of its files."""
    if not source.is_dir():
        return [source], False
    by_split: dict[str | None, list[Path]] = {}
    for file in sorted(source.rglob("*")):
        parts = file.relative_to(source).parts
        if _FORMAT.search(file.name) and not any(part.startswith(".") for part in parts):
            by_split.setdefault(_split_named_in(parts), []).append(file)
    if not by_split:
        raise InputError(f"{source} holds no .parquet, .jsonl, .json, .csv or .tsv file.")
    splits = sorted(filter(None, by_split))
    files = by_split.get(_SPLIT_BY_WORD[split] if splits else None)
    if not files:
        raise InputError(f"{source} has no {split} split; it has {', '.join(splits)}.")
    if len({file.suffix.lower() for file in files}) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{source} holds files of several formats, which may be copies ({names}). Keep one format.")
    return files, bool(splits)


def _split_named_in(parts: Sequence[str]) -> str | None:
    for part in reversed(parts):
        splits = {_SPLIT_BY_WORD[word] for word in re.findall("[a-z]+", part.lower()) if word in _SPLIT_BY_WORD}
        if len(splits) == 1:
            return splits.pop()
    return None
