"""The one process that asks, records and gives the verdict."""
