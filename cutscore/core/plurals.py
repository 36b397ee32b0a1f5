"""Counts and lists, for messages and reports."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[str], most: int) -> list[str]:
    """At most so many of the items, and then a count of the rest."""
    return list(items) if len(items) <= most else [*items[:most], f"and {len(items) - most:,} more"]
