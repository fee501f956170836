"""Each link's exact shape, as a tree of convex hulls."""

import heapq
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from sure_reach.arm.convex import hull_corners
from sure_reach.arm.description import Arm, Hull, HullTree
from sure_reach.arm.hollows import Piece, pieces_of
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot
from sure_reach.arm.shape_cache import Arrays, cached_arrays
from sure_reach.arm.solids import Solid, solids_of
from sure_reach.arm.touching import spanning_corners
from sure_reach.arrays import Floats
from sure_reach.source_hash import source_hash

_CODE = source_hash(__name__)
_TOLERANCE = 0.001  # metres that a leaf may stand proud, and as much per metre of a longer arm
_PIECE_PADDING = 2e-4  # metres, around a leaf that was cut from a mesh
_WHOLE_PADDING = 2e-5  # and around a convex mesh, since another link may slide along it
_FEW_CORNERS = 20  # of a hull with children
_MOST_CORNERS = 1000
_FINER = 4  # times as many corners in the next hull down, around the same convex piece


class _Node(NamedTuple):
    hull: Hull
    children: Sequence["_Node"] = ()


def with_hull_trees(arm: Arm, robot: Robot, first_segment: int = 0) -> Arm:
    tolerance = _TOLERANCE * max(arm.length, 1.0)
    solid = [link for link in arm.links if link.collisions and link.segment >= first_segment]

    def fields() -> Arrays:
        trees = (hull_tree(solids_of(link, robot), tolerance) for link in solid)
        return [array for tree in trees for array in astuple(tree)]

    arrays, count = cached_arrays(fields, _CODE, arm, first_segment), len(HullTree.__annotations__)
    trees = {
        link: HullTree(*arrays[count * at : count * (at + 1)]) for at, link in enumerate(solid)
    }
    links = (replace(link, hulls=trees.get(link, link.hulls)) for link in arm.links)
    return replace(arm, links=tuple(links))


def hull_tree(solids: list[Solid], tolerance: float = _TOLERANCE) -> HullTree:
    """It has one root."""
    meshes = pieces_of([solid.shape for solid in solids if solid.kind == "mesh"], tolerance)
    nodes = [_leaf(_primitive(solid)) for solid in solids if solid.kind != "mesh"]
    nodes += [_node(piece, tolerance, _WHOLE_PADDING) for piece in meshes]
    hulls: list[Hull] = []
    after: list[int] = []

    def add(node: _Node) -> None:
        index = len(hulls)
        hulls.append(node.hull)
        after.append(0)
        for child in node.children:
            add(child)
        after[index] = len(hulls)

    add(_grouped(nodes, tolerance))
    return HullTree(
        np.concatenate([hull.corners for hull in hulls]),
        np.cumsum([0, *(len(hull.corners) for hull in hulls)]),
        np.array([hull.padding for hull in hulls], np.float64),
        np.array(after),
    )


def _primitive(solid: Solid) -> Hull:
    radius, _, half_length = solid.half_sizes
    if solid.kind == "sphere":
        return Hull(solid.pose[None, :3, 3], radius)
    if solid.kind == "capsule":
        return Hull(moved(np.outer([-1, 1], [0, 0, half_length]), solid.pose), radius)
    return Hull(solid.shape.vertices)


def _node(piece: Piece, tolerance: float, padding: float) -> _Node:
    if not piece.parts:
        return _leaf(_simplified(Hull(piece.points), _MOST_CORNERS, padding))
    return _grouped([_node(part, tolerance, _PIECE_PADDING) for part in piece.parts], tolerance / 2)


def _leaf(hull: Hull, corners: int = _FEW_CORNERS) -> _Node:
    """One with many corners lies below coarser hulls, which mostly save the look at it."""
    if len(hull.corners) <= 2 * corners:
        return _Node(hull)
    return _Node(_simplified(hull, corners, 0.0), [_leaf(hull, _FINER * corners)])


def _grouped(nodes: list[_Node], tolerance: float) -> _Node:
    if len(nodes) == 1:
        return nodes[0]
    if len(nodes) > 3:
        middles = np.array([node.hull.corners.mean(axis=0) for node in nodes])
        order = middles[:, np.ptp(middles, axis=0).argmax()].argsort(kind="stable")
        nodes = [_grouped([nodes[at] for at in own], tolerance) for own in np.array_split(order, 2)]
    whole = _around([leaf for node in nodes for leaf in _leaves(node)])
    return _Node(_simplified(whole, _FEW_CORNERS, tolerance), nodes)


def _leaves(node: _Node) -> list[Hull]:
    return [leaf for child in node.children for leaf in _leaves(child)] or [node.hull]


def _around(hulls: list[Hull]) -> Hull:
    corners = hull_corners(np.concatenate([hull.corners for hull in hulls]))
    return Hull(corners, max(hull.padding for hull in hulls))


def _simplified(hull: Hull, most: int, enough: float) -> Hull:
    """With fewer corners, and the padding that makes up for the others."""
    kept, padding = spanning_corners(np.ascontiguousarray(hull.corners), most, enough)
    return Hull(kept, hull.padding + padding)


def leaves_of(tree: HullTree, node: int | None = None) -> list[Hull]:
    """All of them, or those at and below a node."""
    return [
        Hull(tree.corners[tree.starts[at] : tree.starts[at + 1]], float(tree.paddings[at]))
        for at in (range(len(tree.after)) if node is None else range(node, tree.after[node]))
        if tree.after[at] == at + 1
    ]


def convex_parts(
    trees: Sequence[HullTree], most: int, weights: Sequence[float] | None = None
) -> list[list[Hull]]:
    """For each tree, hulls that hold its solid: `most` in all, but at least its roots.

    They go where they free the most space, which counts by each tree's weight.
    """
    parts: list[dict[int, Hull]] = [{} for _ in trees]
    queue: list[tuple[float, int, int]] = []
    volumes = [_leaf_volumes(tree) for tree in trees]

    def add(owner: int, nodes: list[int]) -> None:
        tree, weight = trees[owner], 1.0 if weights is None else weights[owner]
        for node in nodes:
            parts[owner][node] = hull = _around(leaves := leaves_of(tree, node))
            if len(leaves) > 1:
                waste = _volume(hull) - volumes[owner][node : tree.after[node]].sum()
                heapq.heappush(queue, (-weight * waste, owner, node))

    for owner, tree in enumerate(trees):
        add(owner, _siblings(tree, 0, len(tree.after)))
    while queue:
        _, owner, node = heapq.heappop(queue)
        children = _siblings(trees[owner], node + 1, trees[owner].after[node])
        if sum(map(len, parts)) + len(children) - 1 <= most:
            del parts[owner][node]
            add(owner, children)
    return [list(own.values()) for own in parts]


def _siblings(tree: HullTree, first: int, end: int) -> list[int]:
    nodes = []
    while first < end:
        nodes.append(first)
        first = int(tree.after[first])
    return nodes


def _leaf_volumes(tree: HullTree) -> Floats:
    volumes = np.zeros(len(tree.after))
    volumes[tree.after == np.arange(len(volumes)) + 1] = list(map(_volume, leaves_of(tree)))
    return volumes


def _volume(hull: Hull) -> float:
    """Roughly, where it has a padding."""
    steps = (hull.padding + 1e-6) * np.vstack([np.eye(3), -np.eye(3)])
    points = (hull.corners[:, None] + steps).reshape(-1, 3)
    return float(ConvexHull(points, qhull_options="QJ").volume)
