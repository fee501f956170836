"""The parts of the executable `moveit_interface`, which need moveit_msgs."""
