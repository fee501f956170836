"""Inverse kinematics and collision checks, on the body model."""
