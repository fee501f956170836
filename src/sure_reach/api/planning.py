"""Posture sets and paths, with no simulator and no ROS."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.body.model import Model
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.planners.choice import planner_of
from sure_reach.planners.free_postures import free_postures
from sure_reach.planners.interface import Plan, Planner
from sure_reach.planners.targets import check_length
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import Target, as_target
from sure_reach.task.task import Task, Term
from sure_reach.task.values import checked_seed, finite_vector


def postures(model: Model, target: Target | ArrayLike, *, seed: int = 0) -> PostureSet:
    """The weighted postures that reach a target, or a bare position, with no self-collision.

    Raises a `SureReachError` whose `state` is `unreachable`, `blocked` or `rejected`.
    """
    goals = _planner(model, 0.0).recall(as_target(target), checked_seed(seed))
    checker, first = CollisionChecker(model.body), goals.postures[0]
    is_free = checker.clearance(goals.postures, ROUNDING) > 0
    if is_free.any():
        free, weights = goals.postures[is_free], goals.weights[is_free]
    else:
        free = free_postures(checker, first, goals, Task.of(model.arm, first), seed)
        weights = np.ones(len(free))
    return PostureSet(goals.target, free, weights / weights.sum())


def plan(
    model: Model,
    start: ArrayLike,
    target: Target | ArrayLike,
    terms: Iterable[Term] = (),
    *,
    room: float = 0.0,
    seed: int = 0,
) -> Plan:
    """A clear path from `start` to a target, or to a bare position, under the task terms.

    `room` is the clearance in metres to keep from obstacles where that is possible. Raises a
    `SureReachError` that says why there is no path.
    """
    posture, planner = finite_vector("The start", start), _planner(model, room)
    check_length(model.arm, "The start", posture)
    task = Task.of(model.arm, posture, terms)
    return planner.plan(posture, planner.recall(as_target(target), checked_seed(seed)), task, seed)


@lru_cache(maxsize=4)
def _planner(model: Model, room: float) -> Planner:
    return planner_of(model, room)
