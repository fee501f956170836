"""The size and shape of the space in which a hand moves."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.poses import turn_z_onto
from sure_reach.arrays import Floats
from sure_reach.body.body import Body

_SAMPLES = 256
_FLAT = 1e-4  # of the size
_WOBBLE = 0.02  # the same, for a marker that is meant to lie on an axis
_NEGLIGIBLE = 1e-3  # metres
_ROUNDED = 5e-4  # metres, as when a target is typed in whole millimetres


@dataclass(frozen=True, eq=False)
class Workspace:
    size: float  # metres, about the arm's reach
    centre: Floats
    normal: Floats  # of a planar arm's plane, which passes through `centre`; else zero
    wobbles: bool  # whether such an arm's learned hand leaves that plane by enough to heed
    leeway: float  # how far from that plane a target may lie

    @cached_property
    def is_planar(self) -> bool:
        return bool(self.normal.any())

    @cached_property
    def plane_axes(self) -> Floats:
        """The quaternion of a frame whose z is a planar arm's normal."""
        return turn_z_onto(self.normal * np.copysign(1.0, self.normal[2]))

    def height(self, position: ArrayLike) -> float:
        """Above a planar arm's plane; for any other arm, zero."""
        return float((np.asarray(position) - self.centre) @ self.normal)

    def is_off_plane(self, position: Floats, tolerance: float = 0.0) -> bool:
        return abs(self.height(position)) > max(self.leeway, tolerance)

    def in_plane(self, position: ArrayLike) -> Floats:
        """The nearest point of a planar arm's plane; for any other arm, the position itself."""
        return np.asarray(position) - self.height(position) * self.normal


@lru_cache(maxsize=16)
def workspace_of(body: Body) -> Workspace:
    """An arm is planar if its description is: a learned body always wobbles a little."""
    postures = body.arm.random_postures(_SAMPLES, np.random.default_rng(0))
    hands = body.hand_position(postures)
    size = max(float(np.linalg.norm(hands - body.chain.origins[0, :3, 3], axis=1).max()), 0.01)
    last = Body.as_described(body.arm).segment_poses(postures)[:, -1, :3]
    # A marker off the axis of a last joint that rolls leaves the tip's plane.
    tips, markers = last @ body.arm.tip_pose[:, 3], last @ body.chain.hand[:, 3]
    is_flat = _thickness(tips) < _FLAT * size and _thickness(markers) < _WOBBLE * size
    wobble = _thickness(hands) * is_flat
    normal = _thinnest_direction(hands) * is_flat
    # A target may be meant for the described plane, against which the learned one is tilted.
    leeway = max(wobble, float(np.ptp(hands @ _thinnest_direction(tips))), _ROUNDED)
    return Workspace(size, hands.mean(axis=0), normal, wobble > _NEGLIGIBLE, leeway)


def _thickness(points: Floats) -> float:
    return float(np.ptp(points @ _thinnest_direction(points)))


def _thinnest_direction(points: Floats) -> Floats:
    return np.linalg.eigh(np.cov(points.T))[1][:, 0].astype(np.float64)
