"""Keeping more than the margin from obstacles, so that the arm need not creep along them."""

from itertools import pairwise

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.planners.goals import OWN_SHARE
from sure_reach.planners.shortening import cost_of
from sure_reach.planners.tree.routes import strict_world
from sure_reach.planners.tree.search import Search

_SHARES = (1.0, 0.5, 0.2)  # of the room, tried in turn
_BUDGET = 3_000  # collision checks
_TRIES = 3
_DETOUR = 1.3  # times the path's cost
_SMALL_DETOUR = 0.1  # radians


def with_room(search: Search, path: Floats, room: float) -> Floats:
    """A path between the same ends that keeps what it can of `room` without a long detour.

    An end may have less. The path then has to gain room steadily as it leaves that end.
    """
    checker, costs, ends = search.checker, search.task.costs, path[[0, -1]]
    strict = strict_world(search, path[-1])
    anchors = np.column_stack([ends, 0.7 * checker.obstacle_clearance(ends, 2 * room)])
    own_room = 0.5 * checker.own_clearance(ends, room).min()
    longest = _DETOUR * cost_of(path, costs) + _SMALL_DETOUR * np.median(costs)
    for share in _SHARES:
        margins = strict.margins.copy()
        margins[1:] += min(own_room, OWN_SHARE * share * room)
        world = strict._replace(margins=margins, extra_clearance=share * room, ends=anchors)
        if all(search.is_clear(world, a, b) for a, b in pairwise(path)):
            return path
        others: list[Floats] = []
        while len(others) < _TRIES and (found := search.connect(world, ends[1:], _BUDGET)):
            others.append(search.shorten(world, found[0]))
        best = min(others, key=lambda other: cost_of(other, costs), default=None)
        if best is not None and cost_of(best := search.shorten(world, best), costs) <= longest:
            return best
    return path
