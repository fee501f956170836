"""Trees of convex hulls as kernels read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import HullTree
from sure_reach.arrays import Floats
from sure_reach.geometry.collision.convex import FLOAT_ERROR
from sure_reach.geometry.forward_kinematics import Table

_HULL = np.dtype(
    [
        ("centre", "f4", 3),
        ("size", "f4"),
        ("padding", "f4"),
        ("first", "u4"),  # of its corners
        ("stop", "u4"),
        ("after", "i4"),
    ]
)
_CORNER = np.dtype([("at", "f4", 3)])
_SIDES = 64  # of a prism that stands for a cylinder, and is 0.12% wider


class HullTables(NamedTuple):
    hulls: Table
    corners: Table
    rows: list[tuple[int, int]]  # of each tree's hulls, the first and the stop

    def extended(self, trees: Sequence[HullTree]) -> "HullTables":
        hulls, corners, rows = [self.hulls], [self.corners], list(self.rows)
        first_hull, first_corner = len(self.hulls), len(self.corners)
        for tree in trees:
            starts, own = tree.starts[:-1], np.empty(len(tree.after), _HULL)
            low, high = (ends.reduceat(tree.corners, starts) for ends in (np.minimum, np.maximum))
            own["centre"], own["size"] = (low + high) / 2, np.linalg.norm(high - low, axis=1)
            own["size"] += 2 * tree.paddings
            own["padding"] = tree.paddings + FLOAT_ERROR * np.maximum(high, -low).max(axis=1)
            own["first"], own["stop"] = starts + first_corner, tree.starts[1:] + first_corner
            own["after"] = tree.after + first_hull
            hulls.append(own)
            corners.append(np.ascontiguousarray(tree.corners, np.float32).view(_CORNER)[:, 0])
            rows.append((first_hull, first_hull + len(own)))
            first_hull, first_corner = first_hull + len(own), first_corner + len(tree.corners)
        return HullTables(joined(hulls), joined(corners), rows)


def joined(tables: Sequence[Table]) -> Table:
    """As `np.concatenate`, which is slow with records."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), tables[0].dtype)


def one_hull(corners: Floats, padding: float = 0.0) -> HullTree:
    return HullTree(corners, np.array([0, len(corners)]), np.array([padding]), np.array([1]))


def hulls_of_spheres(nodes: Table) -> HullTree:
    rows = np.arange(len(nodes) + 1)
    return HullTree(nodes["centre"], rows, nodes["radius"], rows[:-1] + nodes["count"])


def _unit_shapes() -> HullTables:
    angles = np.arange(_SIDES) * 2 * np.pi / _SIDES
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(np.pi / _SIDES)
    prism = np.array([[x, y, z] for z in (-1.0, 1.0) for x, y in ring])
    cube = 2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1
    empty = HullTables(np.empty(0, _HULL), np.empty(0, _CORNER), [])
    return empty.extended([one_hull(corners) for corners in (np.zeros((1, 3)), cube, prism)])


# Every table begins with these, which a part's pose stretches to any primitive.
UNIT_SHAPES = _unit_shapes()
POINT, CUBE, PRISM = UNIT_SHAPES.rows
