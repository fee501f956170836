"""A ball that is thrown straight up from a hand, in PyBullet."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.simulation.client import Client

STEPS_PER_SECOND = 2_000  # the integrator then keeps within 2.5 mm of the parabola
_RADIUS = 0.04  # m
_MASS = 0.1  # kg
_HAND = (0.1, 0.1, 0.05)  # m, half extents


class Ball:
    def __init__(self, gravity: float) -> None:
        self._world = world = Client()
        world.setGravity(0, 0, -gravity)
        world.setTimeStep(1 / STEPS_PER_SECOND)
        palm = world.createCollisionShape(world.GEOM_BOX, halfExtents=_HAND)
        world.createMultiBody(0, palm, basePosition=(0, 0, -_RADIUS - _HAND[2]))
        sphere = world.createCollisionShape(world.GEOM_SPHERE, radius=_RADIUS)
        self._ball = world.createMultiBody(_MASS, sphere)
        world.changeDynamics(self._ball, -1, linearDamping=0)  # the paper has no drag

    def throw(self, speed: float, seconds: float) -> Floats:
        """The height in metres above its place in the hand, at the throw and after each step."""
        world = self._world
        world.resetBasePositionAndOrientation(self._ball, (0, 0, 0), (0, 0, 0, 1))
        world.resetBaseVelocity(self._ball, (0, 0, speed), (0, 0, 0))
        heights = np.zeros(round(seconds * STEPS_PER_SECOND) + 1)
        for step in range(1, len(heights)):
            world.stepSimulation()
            heights[step] = world.getBasePositionAndOrientation(self._ball)[0][2]
        return heights
