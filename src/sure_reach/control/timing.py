"""A whole plan in time, as the executor would run it if the arm kept up and never waited."""

import math

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.path import Styles
from sure_reach.control.program import Stretch
from sure_reach.control.signals import Drive, DriveState, PathAhead, Settings
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.plan import Plan
from sure_reach.planners.situation import Situation
from sure_reach.task.failure import RejectedError
from sure_reach.task.task import Task


def timed_plan(body: Body, plan: Plan, task: Task) -> PathAhead:
    """Within the default limits. A grip takes no time in it."""
    base, stages = CollisionChecker(body, task.obstacles), plan.stages
    if not stages:
        return _timed(plan.path, Situation.of(task).checker(base), None)
    pieces = [PathAhead(np.zeros(1), plan.path[:1], np.zeros_like(plan.path[:1]))]
    while stages:
        stretch = Stretch.first_of(stages)
        if len(stretch.path) > 1:
            checker = stages[0].situation.checker(base, stages[0].may_touch)
            pieces.append(_timed(stretch.path, checker, stretch.styles(checker)))
        stages = stages[len(stretch.stages) :]
    postures = np.vstack([plan.path[0], *(piece.postures[1:] for piece in pieces)])
    velocities = np.vstack([pieces[0].velocities, *(piece.velocities[1:] for piece in pieces)])
    return PathAhead(Settings.period * np.arange(len(postures), dtype=float), postures, velocities)


def _timed(path: Floats, checker: CollisionChecker, styles: Styles | None) -> PathAhead:
    limits = MotionLimits.of(checker.body.arm, Settings(), Drive(DriveState.ENABLED))
    trajectory = Trajectory(checker.body, limits, Settings.period, path[0])
    trajectory.extend(path, checker, styles)
    points = trajectory.path_ahead(math.inf)
    if points.velocities[-1].any():
        raise RejectedError(f"A stretch takes over {points.times[-1]:.0f} s, which is the limit.")
    return points
