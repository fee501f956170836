"""All that the collision kernels read."""

from typing import NamedTuple

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.by_reference import by_reference
from sure_reach.geometry.forward_kinematics import Table


@by_reference
class World(NamedTuple):
    """See `PartTables`, `Levers` and `ObstacleTables`."""

    joints: Table
    mimics: Table
    parts: Table
    nodes: Table
    hulls: Table
    corners: Table
    roots: Ints
    pairs: Ints
    levers: Floats
    sag_rates: Floats
    droop: Table
    primitives: Table
    boxes: Table
    excuses: Table  # per obstacle, bits; a part that `ignores` one of them may touch it
    margins: Floats  # as in `Body`
    extra_clearance: float  # more metres to keep from obstacles, except near `ends`
    ends: Floats  # (ends, joints + 1): postures, each with the clearance that it has
    cones: Table  # none or one, that `obstruction` keeps the hand's axis in
