"""Clearances at postures and along straight movements: by spheres and, in doubt, by hulls."""
