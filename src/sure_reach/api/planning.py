"""Posture sets and paths, with no simulator and no ROS."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.body.model import Model
from sure_reach.geometry.collision.checker import ROUNDING, checker_of
from sure_reach.planners.choice import planner_of
from sure_reach.planners.free_postures import free_postures
from sure_reach.planners.pipeline import OwnSearch, Planner
from sure_reach.planners.plan import Plan
from sure_reach.planners.situation import Situation
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.shapes.obstacle import Obstacle
from sure_reach.task.steps import Step, as_goal
from sure_reach.task.targets import AnyOf
from sure_reach.task.targets.hand import as_target
from sure_reach.task.task import Task, Term
from sure_reach.task.terms import Held, SideJoints
from sure_reach.task.values import check_length, checked_seed, finite_vector


def postures(model: Model, target: Target | ArrayLike, *, seed: int = 0) -> PostureSet:
    """The weighted postures that reach a target, or a bare position, with no self-collision.

    Raises a `SureReachError` whose `state` is `unreachable`, `blocked` or `rejected`.
    """
    target, reached, errors = as_target(target), [], []
    for candidate in target.candidates:
        try:
            reached.append(_free_postures(model, candidate, checked_seed(seed)))
        except (UnreachableError, BlockedError) as error:
            errors.append(error)
    if not reached:
        raise errors[0]
    weights = np.concatenate([found.weights for found in reached]) / len(reached)
    shown = reached[0].target if len(reached) == 1 else AnyOf(found.target for found in reached)
    return PostureSet(shown, np.concatenate([found.postures for found in reached]), weights)


def _free_postures(model: Model, target: Target, seed: int) -> PostureSet:
    goals = _planner(model, 0.0).recall(target, seed, dense=True)
    checker, first = checker_of(model.body, ()), goals.postures[0]
    is_free = checker.clearance(goals.postures, ROUNDING) > 0
    if is_free.any():
        free, weights = goals.postures[is_free], goals.weights[is_free]
    else:
        _, free = free_postures(checker, first, goals, Task.of(model.arm, first), seed)
        weights = np.ones(len(free))
    return PostureSet(goals.target, free, weights / weights.sum())


def plan(
    model: Model,
    start: ArrayLike,
    target: Target | ArrayLike | Sequence[Step],
    terms: Iterable[Term] = (),
    *,
    room: float = 0.0,
    seed: int = 0,
    search: OwnSearch | None = None,
) -> Plan:
    """A clear path from `start` to a target, or through steps, under the task terms.

    `room` is the clearance in metres to keep from obstacles where that is possible. `search` is
    tried in place of the model's own. Raises a `SureReachError` that says why there is no path.
    """
    posture = finite_vector("The start", start)
    planner = _planner(model, room) if search is None else planner_of(model, room, search)
    check_length(model.arm, "The start", posture)
    task = Task.of(model.arm, posture, terms)
    return planner.plan_goal(as_goal(target), task, checked_seed(seed))


def clearance(model: Model, posture: ArrayLike, terms: Iterable[Term] = ()) -> Any:
    """The metres by which the arm is clear of the obstacles and of itself, beyond its margins.

    A posture is free if that is above 0. (count, joints) postures give (count,) clearances.
    """
    model.arm.require_well_read()
    kinds = Obstacle, Held, SideJoints
    solid = [at for at in terms if isinstance(at, kinds) or not isinstance(at, Term)]
    task = Task.of(model.arm, model.arm.lower, solid)  # which refuses what is no term
    found = Situation.of(task).checker(checker_of(model.body, task.obstacles)).clearance(posture)
    return found if np.ndim(posture) > 1 else float(found[0])


@lru_cache(maxsize=4)
def _planner(model: Model, room: float) -> Planner:
    return planner_of(model, room)
