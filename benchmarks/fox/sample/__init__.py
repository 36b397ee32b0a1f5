"""Seeded document pages, with their questions and labels, in the layout of the Fox data set."""
