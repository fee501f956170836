"""A goal set as the task leaves it: exact, free, within bounds, and ranked."""

from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.ik import EXACT, IK
from sure_reach.planners.free_postures import LEAST_CLEARANCE, free_postures, wound_near
from sure_reach.planners.posture_memory import distinct, recall_postures
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.regions import JointRegion, PoseRegion, PostureSet, Region
from sure_reach.task.task import Task

OWN_SHARE = 0.25  # of the room from obstacles, that the arm's own links keep between them
_CRAMPED = 1.5  # radians of path that it is worth to have all the room, and not none
_OFF_CENTRE = 3.0  # the same, to use none of a tolerance, and not all
_NEAR_THE_HAND = 0.15  # of the arm's size
_NEAR_TURN = 0.6  # radians
_SOFTNESS = 0.5  # the extra cost at which a posture's weight falls to 1 / e
# For the next target.
_LEAST_SHARE = 0.01  # of this movement, so that it still breaks ties at full weight
_PAIRS = 32
_ALTERNATIONS = 4
_MOST = 300  # postures on either side


@dataclass(frozen=True, eq=False)
class Choices:
    """The postures to choose from, best first."""

    region: Region
    postures: Floats
    costs: Floats  # of the straight way there, plus the surcharge: no path does better
    surcharges: Floats  # for the movement to the next target, and for a lack of room

    @property
    def weights(self) -> Floats:
        weights = np.exp((self.costs[0] - self.costs) / _SOFTNESS)
        return weights / weights.sum()


def refine_goals(
    checker: CollisionChecker, start: Floats, goals: PostureSet, task: Task, seed: int, room: float
) -> tuple[Choices, Task]:
    """Raises `BlockedError`, naming the obstacle or the term, if no posture is left.

    The task loses a next target that cannot be reached: its own reach will say why.
    """
    following = _next_postures(checker, start, task, seed) if task.next_weight else None
    if task.next_weight and following is None:
        task = replace(task, next_target=None, next_weight=0.0)
    region, postures = free_postures(checker, start, goals, task, seed)
    if following is None:
        surcharges = drawbacks(checker, region, postures, room)
    else:
        postures, surcharges = _anticipated(checker, start, region, postures, task, *following)
        surcharges += drawbacks(checker, region, postures, room)
    return ranked(region, postures, surcharges, start, task), task


def drawbacks(checker: CollisionChecker, region: Region, postures: Floats, room: float) -> Floats:
    surcharges = aim_surcharges(checker.body, region, postures)
    return surcharges + cramped_surcharges(checker, postures, room) if room else surcharges


def cramped_surcharges(checker: CollisionChecker, postures: Floats, room: float) -> Floats:
    """For too little clearance for the final correction."""
    if not room:
        return np.zeros(len(postures))
    own = checker.own_clearance(postures, OWN_SHARE * room) / OWN_SHARE
    lack = 1 - np.minimum(checker.obstacle_clearance(postures, room), own) / room
    return _CRAMPED * np.minimum(np.maximum(lack, 0.0), 1.0) ** 2


def aim_surcharges(body: Body, region: Region, postures: Floats) -> Floats:
    """For a region's pull, and for using its tolerances."""
    surcharges = np.zeros(len(postures))
    if isinstance(region, PoseRegion) and region.pull:
        shifts = body.hand_position(postures) - region.position
        surcharges += region.pull * np.linalg.norm(shifts, axis=1)
    if isinstance(region, PoseRegion) and (region.tolerance or region.turn_tolerance):
        surcharges += _OFF_CENTRE * IK(body, region).off_centre(postures)
    return surcharges


def ranked(
    region: Region, postures: Floats, surcharges: Floats, start: Floats, task: Task
) -> Choices:
    costs = np.sqrt((postures - start) ** 2 @ task.costs**2) + surcharges
    order = costs.argsort(kind="stable")
    return Choices(region, postures.take(order, 0), costs[order], surcharges[order])


def on_own_branch(
    checker: CollisionChecker, start: Floats, ik: IK | None, task: Task
) -> Choices | None:
    """For a target near the hand, the one free posture on the start's own branch.

    It wins over any other, so that a dragged target never makes the arm change its branch. Only a
    next target overrules it.
    """
    if ik is None or task.next_weight:
        return None
    ((metres, radians),) = ik.misses(start[None]).tolist()
    if metres > _NEAR_THE_HAND * workspace_of(checker.body).size or radians > _NEAR_TURN:
        return None
    found = ik.nearest(start)
    if not len(found) or checker.clearance(found, 2 * LEAST_CLEARANCE)[0] <= LEAST_CLEARANCE:
        return None
    return ranked(ik.region, found, np.zeros(1), start, task)


def _next_postures(
    checker: CollisionChecker, start: Floats, task: Task, seed: int
) -> tuple[Region, Floats] | None:
    wanted = task.next_target
    assert wanted is not None
    try:
        if not isinstance(wanted, PostureSet):
            wanted = recall_postures(checker.body, wanted, seed)
        return free_postures(checker, start, wanted, task, seed)
    except (UnreachableError, BlockedError):
        return None


def _anticipated(
    checker: CollisionChecker,
    start: Floats,
    region: Region,
    postures: Floats,
    task: Task,
    later: Region,
    afterwards: Floats,
) -> tuple[Floats, Floats]:
    """The postures, with better ones added, and what the next movement costs from each.

    That cost is in units of this movement's, and leads to one of the postures `afterwards`.
    """
    body, weight = checker.body, task.next_weight
    postures, afterwards, periods = postures[:_MOST], afterwards[:_MOST], later.periods(body)
    ratio = weight / max(1 - weight, _LEAST_SHARE)
    partners, distances = _nearest(postures, afterwards, periods, task)
    best = (np.linalg.norm((postures - start) * task.costs, axis=1) + ratio * distances).argsort()
    ends = postures[best[:_PAIRS]]
    nexts = wound_near(afterwards[partners[best[:_PAIRS]]], ends, periods, task)
    for _ in range(_ALTERNATIONS):
        # Weiszfeld's step towards the least weighted sum of the two distances.
        back = 1 / np.linalg.norm((ends - start) * task.costs, axis=1, keepdims=True).clip(1e-6)
        on = ratio / np.linalg.norm((ends - nexts) * task.costs, axis=1, keepdims=True).clip(1e-6)
        ends = _drawn(checker, region, ends, (back * start + on * nexts) / (back + on), task)
        nexts = _drawn(checker, later, nexts, ends, task)
    postures = distinct(np.vstack([ends, postures]))
    return postures, ratio * _nearest(postures, np.vstack([nexts, afterwards]), periods, task)[1]


def _nearest(postures: Floats, others: Floats, periods: Floats, task: Task) -> tuple[Ints, Floats]:
    """For each posture, the nearest of `others` and its distance."""
    if (task.upper - task.lower > periods).any():
        others = wound_near(others[None], postures[:, None], periods, task)
    squares = (others - postures[:, None]) ** 2 @ task.costs**2
    return squares.argmin(axis=1), np.sqrt(squares.min(axis=1))


def _drawn(
    checker: CollisionChecker, region: Region, postures: Floats, anchors: Floats, task: Task
) -> Floats:
    """Each posture moved towards its anchor, if it then still reaches the target and is free."""
    if isinstance(region, JointRegion):
        return postures
    ik = IK(checker.body, region, task.lower, task.upper, task.costs)
    moved, misses = ik.attempt(postures, anchors)
    is_free = checker.clearance(moved, 2 * LEAST_CLEARANCE) > LEAST_CLEARANCE
    return np.where((is_free & (misses <= EXACT).all(axis=1))[:, None], moved, postures)
