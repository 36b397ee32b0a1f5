"""What the benchmarks on a published dataset share."""
