"""PyBullet: the arm and the ball."""
