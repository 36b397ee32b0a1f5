"""Seeded document pages, with their questions and labels, in the layout of the Fox data set."""

SAMPLE_VERSION = 2
"""Raise this whenever a seed's pages or records change, since it names cached copies."""
