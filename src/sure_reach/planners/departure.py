"""From where the arm is to where a search can begin."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.targets import beyond_limit, check_length
from sure_reach.task.failure import BlockedError, RejectedError
from sure_reach.task.task import Task

_SLIGHTLY = 0.1  # radians past a limit
_METRES_PER_RADIAN = 0.2
_FREE = 1e-4  # metres of clearance, for the search to begin with
_DIRECTIONS = 128
_DISTANCES = 0.002 * 2.0 ** np.arange(9)  # radians
_TRIES = 8


def departure(checker: CollisionChecker, start: Floats, task: Task) -> Floats:
    """The start alone, or a leg from it to a posture inside the limits and outside the margins."""
    arm = checker.body.arm
    check_length(arm, "The start", start)
    is_inside = ((arm.lower <= start) & (start <= arm.upper) | task.locked).all()
    if is_inside and checker.clearance(start, _FREE)[0] > 0:
        return np.array([start], np.float64)
    scales = np.where(arm.prismatic, _METRES_PER_RADIAN, 1.0)
    if fault := beyond_limit(arm, start, _SLIGHTLY * scales):
        raise RejectedError(f"The start has {fault}.")
    if contact := checker.eased(np.inf).contact(start):
        raise BlockedError(f"The start is in collision: {contact}.")
    inside = np.where(task.locked, start, start.clip(arm.lower, arm.upper))
    lower, upper = np.minimum(task.lower, inside), np.maximum(task.upper, inside)
    directions = np.random.default_rng(0).normal(size=(_DIRECTIONS, len(start)))
    directions *= scales / np.linalg.norm(directions, axis=1, keepdims=True)
    for offsets in [np.zeros((1, len(start))), *(directions * far for far in _DISTANCES)]:
        ends = (inside + offsets).clip(lower, upper)
        clearances = checker.clearance(ends)
        for index in np.argsort(-clearances, kind="stable")[:_TRIES]:
            leg = np.array([start, ends[index]])
            if clearances[index] > _FREE and checker.is_clear(leg):
                return leg
    contact = checker.contact(start) or checker.contact(inside) or "it is past a joint's limit"
    raise BlockedError(f"The arm has no way out of its start, where {contact}.")
