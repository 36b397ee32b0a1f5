"""Intervals, resampling and tests, on plain arrays."""
