"""The size and shape of the space in which a hand moves."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.learning.body import Body

_SAMPLES = 256
_FLAT = 1e-4  # of the size


@dataclass(frozen=True, eq=False)
class Workspace:
    size: float  # metres, about the arm's reach
    centre: Floats
    normal: Floats  # of a planar arm's plane, which passes through `centre`; else zero


@lru_cache(maxsize=16)
def workspace_of(body: Body) -> Workspace:
    """An arm is planar if its description is: a learned body always wobbles a little."""
    postures = body.arm.random_postures(_SAMPLES, np.random.default_rng(0))
    hands = body.hand_position(postures)
    size = max(float(np.linalg.norm(hands - body.chain.origins[0, :3, 3], axis=1).max()), 0.01)
    described = Body.as_described(body.arm).hand_position(postures)
    is_flat = np.ptp(described @ _thinnest_direction(described)) < _FLAT * size
    return Workspace(size, hands.mean(axis=0), _thinnest_direction(hands) * is_flat)


def _thinnest_direction(points: Floats) -> Floats:
    return np.linalg.eigh(np.cov(points.T))[1][:, 0].astype(np.float64)
