"""IK, a line and a check in thought, so that no client waits for a kernel to compile or load."""

import numpy as np

from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.moveit.cartesian import trace
from sure_reach.moveit.constraints import Constraints, Turn
from sure_reach.moveit.goals import postures_for
from sure_reach.moveit.robot import Robot


def warm_up(robot: Robot) -> None:
    body, [start] = robot.body, robot.arm.random_postures(1, np.random.default_rng(0))
    pose = body.hand_pose(start)
    postures_for(Constraints(robot, {}, [], [Turn(np.eye(4), pose, np.zeros(3), True)]), start)
    trace(body, start, [pose], Constraints(robot, {}, [], []))
    CollisionChecker(body).clearance(start)
