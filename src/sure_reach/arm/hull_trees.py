"""Each link's exact shape, as a tree of convex hulls."""

from dataclasses import replace

import numpy as np

from sure_reach.arm.convex import convex_pieces
from sure_reach.arm.description import Arm, HullTree
from sure_reach.arm.robot import Robot
from sure_reach.arm.solids import Solid, solids_of


def with_hull_trees(arm: Arm, robot: Robot) -> Arm:
    links = (
        replace(link, hulls=hull_tree(solids_of(link, robot))) if link.collisions else link
        for link in arm.links
    )
    return replace(arm, links=tuple(links))


def hull_tree(solids: list[Solid]) -> HullTree:
    hulls = []
    for solid in solids:
        if solid.kind == "sphere":
            hulls.append((solid.pose[None, :3, 3], solid.half_sizes[0]))
        else:
            hulls += [(piece, 0.0) for piece in convex_pieces(solid.shape)]
    return HullTree(
        np.concatenate([corners for corners, _ in hulls]),
        np.cumsum([0, *(len(corners) for corners, _ in hulls)]),
        np.array([padding for _, padding in hulls], np.float64),
        np.arange(1, len(hulls) + 1),
    )
