"""Sphere trees, and clearances at postures and along straight movements."""
