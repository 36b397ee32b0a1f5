"""Where a dataset comes from, and how its files are read."""
