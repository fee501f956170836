"""Choosing this reach's end for the sake of the next one."""

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.ik import EXACT, IK
from sure_reach.planners.free_postures import LEAST_CLEARANCE, free_postures
from sure_reach.planners.memory import distinct, recall_postures
from sure_reach.planners.windings import periods_of, wound_near
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import HandTarget, Target, as_target
from sure_reach.task.task import Task

_LEAST_SHARE = 0.01  # of this movement, so that it still breaks ties at full weight
_PAIRS = 32
_ALTERNATIONS = 4
_MOST = 300  # postures on either side


def anticipated(
    checker: CollisionChecker,
    start: Floats,
    target: Target,
    postures: Floats,
    task: Task,
    seed: int,
) -> tuple[Floats, Floats]:
    """The postures, with better ones added, and what the next movement costs from each.

    That cost is in units of this movement's. A next target that cannot be reached changes nothing:
    its own reach will say why.
    """
    assert task.next_target is not None
    body, wanted, weight = checker.body, task.next_target.target, task.next_target.weight
    try:
        later = (
            wanted
            if isinstance(wanted, PostureSet)
            else recall_postures(body, as_target(wanted), seed)
        )
        afterwards = free_postures(checker, start, later, task, seed)[:_MOST]
    except (UnreachableError, BlockedError):
        return postures, np.zeros(len(postures))
    postures, periods = postures[:_MOST], periods_of(body, later.target)
    ratio = weight / max(1 - weight, _LEAST_SHARE)
    partners, distances = _nearest(postures, afterwards, periods, task)
    best = (np.linalg.norm((postures - start) * task.costs, axis=1) + ratio * distances).argsort()
    ends = postures[best[:_PAIRS]]
    nexts = wound_near(afterwards[partners[best[:_PAIRS]]], ends, periods, task)
    for _ in range(_ALTERNATIONS):
        # Weiszfeld's step towards the least weighted sum of the two distances.
        back = 1 / np.linalg.norm((ends - start) * task.costs, axis=1, keepdims=True).clip(1e-6)
        on = ratio / np.linalg.norm((ends - nexts) * task.costs, axis=1, keepdims=True).clip(1e-6)
        ends = _drawn(checker, target, ends, (back * start + on * nexts) / (back + on), task)
        nexts = _drawn(checker, later.target, nexts, ends, task)
    postures = distinct(np.vstack([ends, postures]))
    return postures, ratio * _nearest(postures, np.vstack([nexts, afterwards]), periods, task)[1]


def _nearest(postures: Floats, others: Floats, periods: Floats, task: Task) -> tuple[Ints, Floats]:
    """For each posture, the nearest of `others` and its distance."""
    if (task.upper - task.lower > periods).any():
        others = wound_near(others[None], postures[:, None], periods, task)
    squares = (others - postures[:, None]) ** 2 @ task.costs**2
    return squares.argmin(axis=1), np.sqrt(squares.min(axis=1))


def _drawn(
    checker: CollisionChecker, target: Target, postures: Floats, anchors: Floats, task: Task
) -> Floats:
    """Each posture moved towards its anchor, if it then still reaches the target and is free."""
    if not isinstance(target, HandTarget):
        return postures
    ik = IK(checker.body, target, task.lower, task.upper, task.costs)
    moved, misses = ik.attempt(postures, anchors)
    is_free = checker.clearance(moved, 2 * LEAST_CLEARANCE) > LEAST_CLEARANCE
    return np.where((is_free & (misses <= EXACT).all(axis=1))[:, None], moved, postures)
