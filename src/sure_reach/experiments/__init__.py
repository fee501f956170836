"""The papers' experiments, statistics and figures."""
