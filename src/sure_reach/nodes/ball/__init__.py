"""The parts of `ball_task` and `ideomotor_agent`."""
