"""Bounds on how fast a body's shapes can move."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY, steepest_droop
from sure_reach.geometry.forward_kinematics import Table

_DROOP = np.dtype([("centre", "f4", 3), ("terms", "f4", 3), ("steepest", "f4")], align=True)
_OVERTRAVEL = 1.1  # a slide may read a little past its limit


class Levers(NamedTuple):
    """What does not depend on the shapes. `extents` below is (segments, 2): how far each segment's
    shapes lie from its joint's axis, and from its origin.
    """

    body: Body
    bare: Floats  # (segments, joints), for shapes at the segments' origins
    by_extent: Floats  # (segments, joints, 2)
    length: float  # from the first joint to the last
    sag_rates: Floats  # (joints, joints): how much a row's sag can change per unit of motion

    @classmethod
    def of(cls, body: Body) -> "Levers":
        arm, chain, count = body.arm, body.chain, len(body.arm.joints)
        slides = np.where(chain.prismatic, np.maximum(np.abs(arm.lower), np.abs(arm.upper)), 0.0)
        slides *= _OVERTRAVEL * np.abs(chain.gains)
        bare, by_extent = np.zeros((count + 1, count)), np.zeros((count + 1, count, 2))
        for segment in range(1, count + 1):
            point, beyond = np.zeros(3), 0.0
            for joint in reversed(range(segment)):
                radial = np.linalg.norm(np.cross(point, chain.axes[joint]))
                bare[segment, joint] = 1.0 if chain.prismatic[joint] else radial + beyond
                by_extent[segment, joint, int(joint < segment - 1)] = not chain.prismatic[joint]
                beyond += np.linalg.norm(point) + slides[joint]
                point = chain.origins[joint, :3, 3]
        length = np.linalg.norm(chain.origins[1:, :3, 3], axis=1).sum() + slides.sum()
        levers = cls(body, bare, by_extent, float(length), np.empty(0))
        return levers._replace(sag_rates=levers._sag_rates())

    def table(self, extents: Floats) -> Floats:
        """(segments, joints): metres that any of a segment moves per unit of motion."""
        return self.bare + (self.by_extent @ extents[:, :, None])[:, :, 0]

    def droop(self, extents: Floats) -> Table:
        """One record."""
        chain = self.body.chain
        steepest = steepest_droop(chain, self.length + extents[1:, 1].max())
        return np.array([(chain.origins[0, :3, 3], chain.droop, steepest)], _DROOP)

    def _sag_rates(self) -> Floats:
        """A load changes by the second derivatives of the masses' heights, which levers bound."""
        chain, extents = self.body.chain, np.zeros((len(self.bare), 2))
        extents[1:, 0] = np.linalg.norm(np.cross(chain.mass_centres, chain.axes), axis=1)
        extents[1:, 1] = np.linalg.norm(chain.mass_centres, axis=1)
        moments = GRAVITY * chain.masses @ self.table(extents)[1:]
        rows, columns = np.indices((len(chain.gains),) * 2)
        bounds = moments[np.maximum(rows, columns)] * ~chain.prismatic[np.minimum(rows, columns)]
        return np.abs(chain.compliances)[:, None] * bounds


def extents_of(centres: Floats, radii: Floats | float) -> tuple[float, float]:
    """Of balls in an upright frame: how far they reach from its z axis, and from its origin."""
    radial = np.hypot(centres[:, 0], centres[:, 1])
    return float((radial + radii).max()), float((np.hypot(radial, centres[:, 2]) + radii).max())
