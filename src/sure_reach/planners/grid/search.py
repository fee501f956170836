"""The networks as the planner's posture memory and search."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.geometry.ik import EXACT, IK
from sure_reach.planners.grid.steering import gates_for, goal_for, read_out
from sure_reach.planners.grid.weights import Weights, networks_of
from sure_reach.planners.problem import Problem, Way
from sure_reach.task.regions import JointRegion, PostureSet, Target, fitted_region

_SAME = 0.05  # cells


class NetworkSearch:
    def __init__(self, body: Body, weights: Weights) -> None:
        self._networks = networks_of(weights, len(body.arm.joints))
        self._code, self._checker = self._networks.postures, CollisionChecker(body)

    @property
    def posture_axes(self) -> tuple[Floats, ...]:
        """The neurons' preferred positions, for each joint."""
        return self._code.axes

    def recall(self, target: Target) -> PostureSet | None:
        """Each active neuron's posture, moved onto the target, with its share of P_goal as weight.

        None if no neuron leads to a free posture, as at the very edge of the workspace.
        """
        region = fitted_region(self._checker.body, target)
        if isinstance(region, JointRegion):
            return None
        goal, code = self._networks.recall(region.position), self._code
        active = np.flatnonzero(goal)
        if not len(active):
            return None
        postures, misses = IK(self._checker.body, region).attempt(code.centres()[active])
        is_free = self._checker.clearance(postures, ROUNDING) > 0
        kept = is_free & (misses <= EXACT).all(axis=1)
        if not kept.any():
            return None
        places = np.rint(postures[kept] / (_SAME * code.spacing))
        _, firsts, groups = np.unique(places, axis=0, return_index=True, return_inverse=True)
        weights = np.bincount(groups.ravel(), goal[active[kept]])
        return PostureSet(target, postures[kept][firsts], weights / weights.sum())

    def __call__(self, problem: Problem) -> Way | None:
        goal, gates = goal_for(self._code, problem), gates_for(self._code, problem)
        path = read_out(self._code, self._networks.spread(goal, gates), problem)
        return Way(path, "networks") if problem.checker.is_clear(path) else None

    def spreading(self, problem: Problem) -> Floats:
        goal, gates = goal_for(self._code, problem), gates_for(self._code, problem)
        sweeps = self._networks.sweeps(goal, gates)
        return np.array([layers.max(axis=0).reshape(self._code.counts) for layers in sweeps])
