"""A goal set as the task leaves it: exact, free, within bounds, and ranked."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.postures import nearest_posture
from sure_reach.geometry.targets import position_of
from sure_reach.planners.anticipation import anticipated
from sure_reach.planners.free_postures import LEAST_CLEARANCE, free_postures
from sure_reach.planners.interface import Plan
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import HandTarget, Target
from sure_reach.task.task import Task

OWN_SHARE = 0.25  # of the room from obstacles, that the arm's own links keep between them
_CRAMPED = 1.5  # radians of path that it is worth to have all the room, and not none
_OFF_HEIGHT = 2000.0  # the same, per metre
_NEAR_THE_HAND = 0.15  # of the arm's size
_NEAR_TURN = 0.6  # radians
_SOFTNESS = 0.5  # the extra cost at which a posture's weight falls to 1 / e


@dataclass(frozen=True, eq=False)
class Choices:
    """The postures to choose from, best first."""

    target: Target
    postures: Floats
    costs: Floats  # of the straight way there, plus the surcharge: no path does better
    surcharges: Floats  # for the movement to the next target, and for a lack of room

    def as_set(self) -> PostureSet:
        weights = np.exp((self.costs[0] - self.costs) / _SOFTNESS)
        return PostureSet(self.target, self.postures, weights / weights.sum())


def refine_goals(
    checker: CollisionChecker,
    start: Floats,
    goals: PostureSet,
    task: Task,
    seed: int = 0,
    room: float = 0.0,
) -> Choices:
    """Raises `BlockedError`, naming the obstacle or the term, if no posture is left."""
    postures = free_postures(checker, start, goals, task, seed)
    surcharges = np.zeros(len(postures))
    if looks_ahead(task):
        postures, surcharges = anticipated(checker, start, goals.target, postures, task, seed)
    surcharges = surcharges + drawbacks(checker, goals.target, postures, room)
    return ranked(goals.target, postures, surcharges, start, task)


def looks_ahead(task: Task) -> bool:
    return task.next_target is not None and task.next_target.weight > 0


def drawbacks(checker: CollisionChecker, target: Target, postures: Floats, room: float) -> Floats:
    """Surcharges for a lack of room and, on a planar arm that wobbles, for the wrong height."""
    surcharges, space = _cramp(checker, postures, room), workspace_of(checker.body)
    if space.wobble and isinstance(target, HandTarget):
        heights = (checker.body.hand_position(postures) - target.position) @ space.normal
        return surcharges + _OFF_HEIGHT * np.abs(heights)
    return surcharges


def _cramp(checker: CollisionChecker, postures: Floats, room: float) -> Floats:
    """A surcharge on ending with less than `room`, where homing would soon be blocked."""
    if room == 0:
        return np.zeros(len(postures))
    own = checker.own_clearance(postures, OWN_SHARE * room) / OWN_SHARE
    lack = 1 - np.minimum(checker.obstacle_clearance(postures, room), own) / room
    return _CRAMPED * lack.clip(0.0, 1.0) ** 2


def plan_of(body: Body, path: Floats, choices: Choices) -> Plan:
    miss = body.hand_position(path[-1]) - position_of(choices.target, body)
    return Plan(path, choices.as_set(), float(np.linalg.norm(miss)))


def ranked(
    target: Target, postures: Floats, surcharges: Floats, start: Floats, task: Task
) -> Choices:
    costs = np.sqrt((postures - start) ** 2 @ task.costs**2) + surcharges
    order = costs.argsort(kind="stable")
    return Choices(target, postures[order], costs[order], surcharges[order])


def local_goal(
    checker: CollisionChecker, start: Floats, target: Target, task: Task
) -> Floats | None:
    """For a target near the hand, the free posture on the start's own branch.

    It wins over any other, so that a dragged target never makes the arm change its branch. Only a
    next target overrules it.
    """
    body = checker.body
    if not isinstance(target, HandTarget) or looks_ahead(task):
        return None
    hand = body.hand_pose(start)
    if np.linalg.norm(hand[:3, 3] - target.position) > _NEAR_THE_HAND * workspace_of(body).size:
        return None
    if target.orientation is not None and _angle(hand, target.orientation) > _NEAR_TURN:
        return None
    goal = nearest_posture(body, target, start, task.lower, task.upper, task.costs)
    if goal is None or checker.clearance(goal, 2 * LEAST_CLEARANCE)[0] <= LEAST_CLEARANCE:
        return None
    return goal


def _angle(pose: Floats, quaternion: Floats) -> float:
    vector, scalar, turn = quaternion[:3], quaternion[3], pose[:3, :3]
    skew = (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    trace = (2 * scalar**2 - 1) * turn.trace() + 2 * vector @ (turn @ vector + scalar * skew)
    return float(np.arccos(np.clip((trace - 1) / 2, -1.0, 1.0)))
