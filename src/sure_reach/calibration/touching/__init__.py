"""Guiding a user who holds the tip in dents: `sure-reach record --touch`, without its ROS."""
