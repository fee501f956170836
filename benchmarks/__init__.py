"""Each figure beside its target. Run `python -m benchmarks` in the project's root."""
