"""Babbling, recordings, the body model and the model file."""
