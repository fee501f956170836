"""Objects that move with the hand, as parts."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sure_reach.arm.convex import hull_corners
from sure_reach.arm.description import HullTree, Shape
from sure_reach.arm.hull_trees import hull_tree
from sure_reach.arm.solids import Solid
from sure_reach.body.body import Body
from sure_reach.geometry.collision.hull_tables import (
    CUBE,
    POINT,
    PRISM,
    HullTables,
    joined,
    one_hull,
)
from sure_reach.geometry.collision.parts import ABSENT, PART, TOUCHABLE, PartTables, shapes_of
from sure_reach.geometry.collision.sphere_trees import NODE
from sure_reach.task.shapes import Mesh
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import pose_matrix

_PROUD = 1.002  # the prism's corners, against its cylinder's rim


class _Solid(NamedTuple):
    """In the object's own frame. Its hulls are stretched by `scale`, and a ball holds them."""

    rows: tuple[int, int]
    scale: Sequence[float]
    skin: float
    centre: Sequence[float]
    radius: float


def holding(body: Body, tables: PartTables, held: Sequence[Primitive]) -> PartTables:
    arm, hand = body.arm, shapes_of(body).hand
    there = [(at, item) for at, item in enumerate(held, len(arm.links)) if any(item.extents)]
    if not there:
        return tables
    trees = tuple(item.derived(_hulls)[0] for _, item in there if isinstance(item, Compound))
    hulls = _with_trees(body, trees) if trees else tables.hulls
    rows = dict(zip(trees[::-1], hulls.rows[::-1], strict=False))
    segment, extents = len(arm.joints), tables.extents.copy()
    parts, nodes = [], list[tuple[Any, ...]]()
    for link, item in there:
        solid, pose = _solid(item, rows), hand[:3] @ pose_matrix(item.position, item.orientation)
        x, y, z = (pose @ (*solid.centre, 1.0)).tolist()
        place = (pose * (*solid.scale, 1.0)).T.tolist()
        is_exact, root = solid.rows == POINT, len(tables.nodes) + len(nodes)
        where = (root, segment, segment, link)
        parts.append(
            (*place, *place, solid.skin, *solid.rows, *where, ABSENT | TOUCHABLE, False, is_exact)
        )
        nodes.append(((x, y, z), solid.radius, 0.0 if is_exact else solid.radius, 1))
        extents[-1, 0] = max(extents[-1, 0], math.hypot(x, y) + solid.radius)
        extents[-1, 1] = max(extents[-1, 1], math.hypot(x, y, z) + solid.radius)
    new = np.arange(len(tables.parts), len(tables.parts) + len(parts))
    pairs = np.empty((len(new), len(tables.off_hand), 2), np.int64)
    pairs[..., 0], pairs[..., 1] = tables.off_hand, new[:, None]
    return PartTables(
        joined([tables.parts, np.array(parts, PART)]),
        joined([tables.nodes, np.array(nodes, NODE)]),
        hulls,
        np.concatenate([new, tables.roots]),
        np.concatenate([tables.pairs, pairs.reshape(-1, 2)]),
        extents,
        tables.off_hand,
    )


def _solid(item: Primitive, rows: dict[HullTree, tuple[int, int]]) -> _Solid:
    if isinstance(item, Compound):
        tree, centre, radius = item.derived(_hulls)
        return _Solid(rows[tree], (1, 1, 1), 0.0, centre, radius)
    half = [extent / 2 for extent in item.extents]
    if item.shape == "sphere":
        return _Solid(POINT, (1, 1, 1), half[0], (0, 0, 0), half[0])
    if item.shape == "cylinder":
        return _Solid(PRISM, half, 0.0, (0, 0, 0), _PROUD * math.hypot(*half[1:]))
    return _Solid(CUBE, half, 0.0, (0, 0, 0), math.hypot(*half))


def _hulls(item: Compound) -> tuple[HullTree, list[float], float]:
    """Also the centre and the radius of a ball around them. Only a mesh keeps its hollows."""
    corners = np.asarray(item.corners(), np.float64)
    if isinstance(item, Mesh):
        vertices, faces = np.unique(item.triangles.reshape(-1, 3), axis=0, return_inverse=True)
        shape = Shape(vertices.astype(np.float64), faces.reshape(-1, 3))
        tree = hull_tree([Solid("mesh", np.eye(4), np.zeros(3), shape)])
    else:
        tree = one_hull(hull_corners(corners), item.skin)
    centre = item.bounds.mean(axis=0)
    radius = np.linalg.norm(tree.corners - centre, axis=1).max() + tree.paddings.max()
    return tree, centre.tolist(), float(radius)


@lru_cache(maxsize=16)
def _with_trees(body: Body, trees: tuple[HullTree, ...]) -> HullTables:
    return shapes_of(body).hulls.extended(trees)
