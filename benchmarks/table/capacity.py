"""The largest table that is read."""

from cutscore.data.formats.data_file import Limits

LIMITS = Limits(most_bytes=100_000_000, most_rows=200_000)
MOST_CLASSES = 200
MOST_FIELDS = 200
DEEPEST_NESTING = 64
