"""Whole tasks: all steps' posture sets, and the choice among them together."""
