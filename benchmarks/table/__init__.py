"""A benchmark from a table of prompts and targets, with no code."""
