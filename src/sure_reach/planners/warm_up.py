"""Compiling or loading the kernels before anyone waits for a plan."""

from contextlib import suppress

import numpy as np

from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.postures import resting_posture
from sure_reach.planners.interface import Planner
from sure_reach.planners.shortening import shorten
from sure_reach.task.failure import ReachError
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task


def warm_up(planner: Planner, body: Body) -> None:
    """Plan a small movement to each kind of target, and throw the plans away."""
    with suppress(ReachError):
        start, checker = resting_posture(body), CollisionChecker(body)
        task, end = Task.of(body.arm, start), (start + 0.01).clip(body.arm.lower, body.arm.upper)
        checker.is_clear(shorten(checker, np.array([start, start]), task.costs))
        for target in (HandTarget(body.hand_position(end)), PostureTarget(end)):
            planner.plan(start, planner.recall(target), task)
