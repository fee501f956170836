"""What is given about an arm: joints, limits, link shapes and muscles, read from URDF."""
