"""The browser view, free of ROS."""
