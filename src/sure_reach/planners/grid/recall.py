"""The posture memory's answer, made exact on the body model."""

import numpy as np

from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.geometry.ik import EXACT, IK
from sure_reach.planners.grid.networks import Networks
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import HandTarget

_SAME = 0.05  # cells


def remembered(
    networks: Networks, checker: CollisionChecker, target: HandTarget
) -> PostureSet | None:
    """Each active neuron's posture, moved onto the target, with its share of P_goal as weight.

    None if no neuron leads to a free posture, as at the very edge of the workspace.
    """
    goal, code = networks.recall(target.position), networks.postures
    active = np.flatnonzero(goal)
    if not len(active):
        return None
    postures, misses = IK(checker.body, target).attempt(code.centres()[active])
    is_free = checker.clearance(postures, ROUNDING) > 0
    kept = is_free & (misses <= EXACT).all(axis=1)
    if not kept.any():
        return None
    places = np.rint(postures[kept] / (_SAME * code.spacing))
    _, firsts, groups = np.unique(places, axis=0, return_index=True, return_inverse=True)
    weights = np.bincount(groups.ravel(), goal[active[kept]])
    return PostureSet(target, postures[kept][firsts], weights / weights.sum())
