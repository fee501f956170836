"""A link's collision spheres as a tree."""

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.forward_kinematics import Table

# In depth-first order: a node's first child follows it, and `count` skips it and all that it holds.
# `width` is how far from its centre the droop of what it stands for is to be taken.
NODE = np.dtype([("centre", "f4", 3), ("radius", "f4"), ("width", "f4"), ("count", "i4")])
_MOST_CHILDREN = 4


def sphere_tree(centres: Floats, radii: Floats, is_exact: bool) -> Table:
    """`is_exact` says that the spheres are the link's shape, and not a cover of it."""
    rows: list[tuple[Floats, float, float, int]] = []

    def add(members: Ints) -> None:
        index, own, sizes = len(rows), centres[members], radii[members]
        centre = ((own + sizes[:, None]).max(0) + (own - sizes[:, None]).min(0)) / 2
        radius = (np.linalg.norm(own - centre, axis=1) + sizes).max()
        rows.append((centre, radius, 0.0 if is_exact else radius, 1))
        if len(members) > 1:
            few = len(members) <= _MOST_CHILDREN
            groups = list(members[:, None]) if few else _halves(centres, members)
            if len(members) > 2 * _MOST_CHILDREN:
                groups = [quarter for half in groups for quarter in _halves(centres, half)]
            for group in groups:
                add(group)
            rows[index] = (centre, radius, radius, len(rows) - index)

    add(np.arange(len(radii)))
    return np.array(rows, NODE)


def _halves(centres: Floats, members: Ints) -> list[Ints]:
    widest = np.ptp(centres[members], axis=0).argmax()
    return np.array_split(members[centres[members, widest].argsort(kind="stable")], 2)
