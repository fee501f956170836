"""The hardware bridge's decisions, free of ROS and of the planners."""
