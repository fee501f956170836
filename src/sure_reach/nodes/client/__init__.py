"""`sure_reach.connect`: a client whose controller runs behind ROS."""
