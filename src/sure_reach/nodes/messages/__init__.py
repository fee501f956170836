"""Conversions between ROS messages and our types, one module for each, in both directions."""
