"""Calls in flight: their order, limits and retries, episodes, and the judge's calls."""
