"""The calibrated kinematics, their uncertainty, and the model file."""
