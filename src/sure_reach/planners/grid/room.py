"""Pulling a way taut, but not against the obstacles."""

from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.planners.goals import OWN_SHARE
from sure_reach.planners.grid.lattice import quick_way
from sure_reach.planners.grid.problem import Problem
from sure_reach.planners.shortening import cost_of, shorten

_SHARES = (1.0, 0.5, 0.2)  # of the room, tried in turn
_DETOUR = 1.3  # times the tight path's cost


def with_room(problem: Problem, way: Floats, spacing: Floats, room: float, seed: int) -> Floats:
    """A short path between a clear way's ends, which keeps what it can of `room`."""
    checker, task, ends = problem.checker, problem.task, way[[0, -1]]
    tight = shorten(checker, way, task.costs, seed)
    if room == 0:
        return tight
    # An end may have less room. The path then has to gain it steadily as it leaves that end.
    anchors = np.column_stack([ends, 0.7 * checker.obstacle_clearance(ends, 2 * room)])
    own_room = checker.own_clearance(ends, room).min() / 2
    for share in _SHARES:
        margins = checker.world.margins.copy()
        margins[1:, 1:] += min(own_room, OWN_SHARE * share * room)
        wary = checker.changed(margins=margins, extra_clearance=share * room, ends=anchors)
        if wary.is_clear(tight):
            return tight
        wide = (
            way
            if wary.is_clear(way)
            else quick_way(replace(problem, checker=wary), way[-1], spacing)
        )
        if wide is not None:
            wide = shorten(wary, wide, task.costs, seed)
            if cost_of(wide, task.costs) <= _DETOUR * cost_of(tight, task.costs):
                return wide
    return tight
