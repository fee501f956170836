"""Independent truths and stand-ins that several tests and the benchmarks share."""
