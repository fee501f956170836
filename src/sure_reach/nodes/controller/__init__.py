"""The parts of `motor_controller`."""
