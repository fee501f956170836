"""Keeping more clearance than the margins ask for, since the arm has to creep where it has none."""

from itertools import pairwise
from statistics import median

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.world import World
from sure_reach.planners.goals import OWN_SHARE
from sure_reach.planners.problem import Problem
from sure_reach.planners.shortening import cost_of
from sure_reach.planners.tree.search import BRIEF, connect

_SHARES = (1.0, 0.5, 0.2)  # of the room, tried in turn
_KEPT_AT_ENDS = 0.7  # of the clearance that they have
_TRIES = 3
_SHORTCUTS = 140
_GOOD_DETOUR, _LONGEST_DETOUR = 1.1, 1.3  # times the cost of the tight path
_SMALL_DETOUR = 0.1  # radians


def with_room(problem: Problem, path: Floats) -> Floats:
    """A path between the same ends that keeps what it can of the room without a long detour.

    An end may have less. The path then has to gain clearance steadily as it leaves that end.
    """
    checker, room, ends = problem.checker, problem.room, path[:: len(path) - 1]
    kept = _KEPT_AT_ENDS * checker.obstacle_clearance(ends, room / _KEPT_AT_ENDS)
    anchors = np.concatenate([ends, kept[:, None]], axis=1)
    own = 0.5 * min(checker.own_clearance(ends, 2 * OWN_SHARE * room).tolist())
    for share in _SHARES:
        margins = problem.world.margins.copy()
        margins[1:] += min(own, OWN_SHARE * share * room)
        world = problem.world._replace(margins=margins, extra_clearance=share * room, ends=anchors)
        if all(problem.is_clear(world, a, b) for a, b in pairwise(path)):
            return path
        if (detour := _detour(problem, world, path)) is not None:
            return detour
    return path


def _detour(problem: Problem, world: World, tight: Floats) -> Floats | None:
    costs, best = problem.task.costs, None
    shortest = cost_of(tight, costs)
    least = _LONGEST_DETOUR * shortest + _SMALL_DETOUR * median(costs.tolist())
    for _ in range(_TRIES):
        if not (found := connect(problem, world, tight[-1:], BRIEF, shortcuts=_SHORTCUTS)):
            break
        if (cost := cost_of(found[0], costs)) <= least:
            best, least = found[0], cost
        if cost <= _GOOD_DETOUR * shortest:
            break
    return best
