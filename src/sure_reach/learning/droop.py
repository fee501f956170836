"""Droop: how far an arm hangs below the place that its joints, sag included, give it.

Each point of the arm drops by `droop @ (r², h, h²)`, at r metres across from the first joint and h
above it. That is the smooth field, to second order, that is the same in every compass direction,
as gravity is. It bends space and not the chain, so links that touch without it also touch with it.
"""

import math

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.learning.chain import Chain


def droop_terms(chain: Chain, points: Floats) -> Floats:
    """(..., 3): r², h and h² at (..., 3) points."""
    offsets = points - chain.origins[0, :3, 3]
    x, y, h = offsets[..., 0], offsets[..., 1], offsets[..., 2]
    return np.stack([x * x + y * y, h, h * h], axis=-1)


def drooped(chain: Chain, points: Floats) -> Floats:
    """Where (..., 3) points of the moving segments really are."""
    if not chain.droop.any():
        return points
    lowered = points.copy()
    lowered[..., 2] -= droop_terms(chain, points) @ chain.droop
    return lowered


def undrooped(chain: Chain, point: Floats) -> Floats:
    """The one point that droops to this one. A point far out of reach stays out of reach."""
    across, up, up_squared = chain.droop.tolist()
    if not (across or up or up_squared):
        return point
    x, y, h = (point - chain.origins[0, :3, 3]).tolist()
    level = h + across * (x * x + y * y)
    root = math.sqrt(max((1 - up) * (1 - up) - 4 * up_squared * level, 0.0))
    return point + np.array([0.0, 0.0, 2 * level / max(1 - up + root, 1e-9) - h])


def steepest_droop(chain: Chain, reach: float) -> float:
    """A bound on the drop's change per metre, within `reach` of the first joint."""
    across, up, up_squared = np.abs(chain.droop)
    return float(up + 2 * max(across, up_squared) * reach)
