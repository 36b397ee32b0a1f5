"""The largest table that is read."""

from cutscore.benchmarks.tabular.limits import Limits

LIMITS = Limits(most_bytes=100_000_000, most_rows=200_000)
MOST_CLASSES = 200
