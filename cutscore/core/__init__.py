"""The types that benchmarks are written with, and the checks on them."""
