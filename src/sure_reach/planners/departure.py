"""Leaving a start that lies past a limit, inside a margin, or against what the hand may touch."""

from itertools import product

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.task.failure import BlockedError, RejectedError
from sure_reach.task.task import Task
from sure_reach.task.values import beyond_limit, check_length

_SLIGHTLY = 0.1  # radians past a limit
_FREE = 1e-4  # metres of clearance, for the search to begin with
_DIRECTIONS = 128
_DISTANCES = 0.002 * 2.0 ** np.arange(9)  # radians
_TRIES = 8
_SAMPLES = np.linspace(0.0, 1.0, 32, endpoint=False)[:, None] ** 2
_SLIDING = 5e-4  # metres by which the hand may sink in, as it slides along what it has released


def departure(
    checker: CollisionChecker,
    lenient: CollisionChecker,
    start: Floats,
    task: Task,
    may_sink: bool = False,
) -> Floats:
    """The start alone, or a leg from it to a posture inside the limits and outside the margins.

    `lenient` is the same checker, or one that excuses some objects for the hand. The leg goes no
    deeper into those or, failing that and if it `may_sink`, is the shortest way out of them.
    """
    arm = checker.body.arm
    check_length(arm, "The start", start)
    is_inside = ((arm.lower <= start) & (start <= arm.upper) | task.locked).all()
    if is_inside and checker.clearance(start, _FREE)[0] > 0:
        return np.array([start], np.float64)
    check_start(lenient, start)
    inside = np.where(task.locked, start, start.clip(arm.lower, arm.upper))
    lower, upper = np.minimum(task.lower, inside), np.maximum(task.upper, inside)
    directions = np.random.default_rng(0).normal(size=(_DIRECTIONS, len(start)))
    directions *= arm.joint_scales / np.linalg.norm(directions, axis=1, keepdims=True)
    rings = [np.zeros((1, len(start))), *(directions * far for far in _DISTANCES)]
    for judge, offsets in product([checker, lenient] if may_sink else [checker], rings):
        ends = (inside + offsets).clip(lower, upper)
        clearances = checker.clearance(ends)
        for index in np.argsort(-clearances, kind="stable")[:_TRIES]:
            leg = np.array([start, ends[index]])
            if clearances[index] > _FREE and is_clear_once_left(judge, lenient, leg):
                return leg
    contact = checker.contact(start) or checker.contact(inside) or "it is past a joint's limit"
    raise BlockedError(f"The arm has no way out of its start, where {contact}.", contact)


def check_limits(arm: Arm, start: Floats) -> None:
    if fault := beyond_limit(arm, start, _SLIGHTLY * arm.joint_scales):
        raise RejectedError(f"The start has {fault}.")


def slides(checker: CollisionChecker, lenient: CollisionChecker, ends: Floats) -> bool:
    """Whether the hand touches at both ends, and goes no deeper on the straight way between."""
    clearances = checker.clearance(np.linspace(ends[0], ends[1], 4 * len(_SAMPLES)), _FREE)
    at_ends = clearances[[0, -1]]
    is_level = at_ends.max() <= 0 and clearances.min() > at_ends.min() - _SLIDING
    return bool(is_level) and lenient.is_clear(ends)


def check_start(checker: CollisionChecker, start: Floats) -> None:
    check_limits(checker.body.arm, start)
    if contact := checker.eased(np.inf).contact(start):
        raise BlockedError(f"The start is in collision: {contact}.", contact)


def is_clear_once_left(checker: CollisionChecker, lenient: CollisionChecker, path: Floats) -> bool:
    """Whether a path is clear, but for a beginning on which it leaves what it starts too near.

    There it goes no deeper into a margin, and touches only what `lenient` excuses.
    """
    depth = -checker.clearance(path[:1], ROUNDING)[0]
    if depth < 0 or len(path) == 1:
        return checker.is_clear(path)
    samples = (path[:-1, None] + _SAMPLES * np.diff(path, axis=0)[:, None]).reshape(
        -1, path.shape[1]
    )
    samples = np.vstack([samples, path[-1]])
    clearances = checker.clearance(samples, 2 * ROUNDING)
    if (out := int(np.argmax(clearances > ROUNDING))) == 0:
        return False
    leg = (out - 1) // len(_SAMPLES) + 1
    eased = lenient.eased(max(-lenient.clearance(path[:1], ROUNDING)[0], 0.0) + 2 * ROUNDING)
    return (
        clearances[:out].min() > -depth - _SLIDING
        and eased.clearance(path[:1], ROUNDING)[0] > 0
        and eased.is_clear(np.vstack([path[:leg], samples[out]]))
        and checker.is_clear(np.vstack([samples[out], path[leg:]]))
    )
