"""Targets, posture sets and task terms."""
