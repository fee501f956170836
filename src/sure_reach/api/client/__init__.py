"""One interface to an arm, whether it is simulated here or runs behind ROS."""
