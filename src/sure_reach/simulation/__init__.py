"""Simulated arms and the ball. PyBullet is imported only when a world is made."""
