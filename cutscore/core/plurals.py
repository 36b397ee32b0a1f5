"""Counts and lists, for messages and reports."""

from collections.abc import Iterable, Sequence

from cutscore.core.escaping import one_line


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[str], most: int) -> list[str]:
    """At most so many of the items, and then a count of the rest."""
    return list(items) if len(items) <= most else [*items[:most], f"and {len(items) - most:,} more"]


def listed(names: Iterable[str], most: int = 5) -> str:
    """The first few of some names, on one line."""
    return ", ".join(first_few([one_line(name, 80) for name in names], most))
