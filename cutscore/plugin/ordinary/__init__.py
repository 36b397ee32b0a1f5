"""Ordinary tests: those marked with no benchmark, whose own bodies ask and score."""
