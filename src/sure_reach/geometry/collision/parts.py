"""A body's shapes as kernels read them: parts, each a tree of spheres around a tree of hulls.

A part is a link, one step of a link's way through its side joints' spans, or a held object.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import HullTree
from sure_reach.arm.poses import inverse, moved
from sure_reach.arm.side_joints import hand_links, robot_of
from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body
from sure_reach.geometry.collision.hull_tables import (
    POINT,
    UNIT_SHAPES,
    HullTables,
    hulls_of_spheres,
    joined,
)
from sure_reach.geometry.collision.levers import Levers, extents_of
from sure_reach.geometry.collision.mimics import Mimics, mimics_of
from sure_reach.geometry.collision.side_spans import cover_of, side_ranges
from sure_reach.geometry.collision.sphere_trees import NODE, sphere_tree
from sure_reach.geometry.forward_kinematics import POSE_FIELDS, SEGMENTS, Table, upright_frames

ABSENT, TOUCHABLE = 1, 2  # an obstacle's excuses: for all parts, and for those of the hand
PART = np.dtype(
    [
        *POSE_FIELDS,  # of its hulls in its frame
        *((f"end_{name}", *rest) for name, *rest in POSE_FIELDS),
        ("skin", "f4"),
        ("first_hull", "i8"),
        ("stop_hull", "i8"),
        ("root", "i4"),  # of its spheres, which are given in its frame
        ("frame", "i4"),  # its segment, or a mimic joint's
        ("segment", "i4"),
        ("link", "i4"),  # held objects count on from the links
        ("ignores", "u1"),
        ("is_swept", "?"),
        ("is_exact", "?"),  # its spheres are its shape
    ],
    align=True,
)
SpanItems = tuple[tuple[str, tuple[float, float]], ...]


class _Link(NamedTuple):
    """A solid link, in its own frame."""

    spheres: Table
    hulls: HullTree
    is_exact: bool
    padding: float  # the most by which a hull's corner may lie outside the spheres
    extent: float


class BodyShapes(NamedTuple):
    """What depends on the body alone."""

    links: dict[int, _Link]
    hulls: HullTables
    rows: dict[int, tuple[int, int]]  # of each link's hulls
    mimics: Mimics
    levers: Levers
    hand: Floats  # in the last upright frame


class PartTables(NamedTuple):
    parts: Table
    nodes: Table
    hulls: HullTables
    roots: Ints  # the parts that move
    pairs: Ints  # (pairs, 2) parts, the one nearer the base first
    extents: Floats  # as `Levers` takes them
    off_hand: Ints  # the parts that a held object can run into


@lru_cache(maxsize=16)
def shapes_of(body: Body) -> BodyShapes:
    arm = body.arm
    solid = [] if arm.spheres is None else np.unique(arm.spheres.links).tolist()
    links = {index: _link(body, index) for index in solid}
    hulls = UNIT_SHAPES.extended([link.hulls for link in links.values()])
    rows = dict(zip(links, hulls.rows[len(UNIT_SHAPES.rows) :], strict=True))
    mimics = mimics_of(body, {arm.links[index].name: own.extent for index, own in links.items()})
    hand = upright_frames(body)[-1].T @ body.chain.hand
    return BodyShapes(links, hulls, rows, mimics, Levers.of(body), hand)


def _link(body: Body, index: int) -> _Link:
    link, spheres = body.arm.links[index], body.arm.spheres
    assert spheres is not None
    own, hulls = spheres.links == index, link.hulls
    centres, radii = moved(spheres.centres[own], inverse(link.pose_in_segment)), spheres.radii[own]
    if hulls is not None:
        is_leaf = hulls.after == np.arange(1, len(hulls.after) + 1)
        hulls = hulls if np.diff(hulls.starts)[is_leaf].max() > 1 else None
    nodes, extent = sphere_tree(centres, radii, hulls is None), extents_of(centres, radii)[1]
    if hulls is None:
        return _Link(nodes, hulls_of_spheres(nodes), True, 0.0, extent)
    padding = float(hulls.paddings.max())
    return _Link(nodes, hulls, False, padding, extent + padding)


@lru_cache(maxsize=64)
def part_tables(body: Body, spans: SpanItems) -> PartTables:
    arm, shapes = body.arm, shapes_of(body)
    extents = np.zeros((len(arm.joints) + 1, 2))
    extents[-1] = extents_of(shapes.hand[None, :3, 3], 0.0)
    for segment, centre, radius in shapes.mimics.balls:
        extents[segment] = np.maximum(extents[segment], extents_of(centre[None], radius))
    tables, trees, members = [np.empty(0, PART)], [np.empty(0, NODE)], dict[int, range]()
    for link in shapes.links:
        leaders = {joint.leader for joint in shapes.mimics.mounts[arm.links[link].name].path}
        own, nodes, reach = _parts(body, link, tuple(item for item in spans if item[0] in leaders))
        first, segment = sum(map(len, tables)), arm.links[link].segment
        members[link] = range(first, first + len(own))
        extents[segment] = np.maximum(extents[segment], reach)
        tables.append(own)
        trees += nodes
    parts = joined(tables)
    parts["root"] = np.cumsum([len(tree) for tree in trees])[:-1]
    segments, frames = parts["segment"].tolist(), parts["frame"].tolist()
    pairs = [
        (a, b) if segments[a] <= segments[b] else (b, a)
        for one, other in ([] if arm.spheres is None else arm.spheres.checked_pairs.tolist())
        for a, b in product(members.get(one, ()), members.get(other, ()))
        if frames[a] != frames[b]
    ]
    return PartTables(
        parts,
        joined(trees),
        shapes.hulls,
        np.flatnonzero(parts["frame"])[::-1].copy(),  # the hand first: it is the likeliest to touch
        np.array(pairs, dtype=np.int64).reshape(-1, 2),
        extents,
        np.flatnonzero((parts["frame"] != len(arm.joints)) & (parts["ignores"] == ABSENT)),
    )


@lru_cache(maxsize=1024)
def _parts(body: Body, index: int, spans: SpanItems) -> tuple[Table, list[Table], Floats]:
    """A link's parts, their spheres, and their extents in its segment."""
    shapes, segment = shapes_of(body), body.arm.links[index].segment
    link, rows = shapes.links[index], shapes.rows[index]
    frame, mount, path = shapes.mimics.mounts[body.arm.links[index].name]
    spheres, steps, skin, is_exact = link.spheres, [np.eye(4)[None]], 0.0, link.is_exact
    if path:
        ranges = side_ranges(robot_of(body.arm), path, dict(spans))
        steps, skin, is_ball = cover_of(path, ranges, link.extent)
        is_exact = (is_exact or is_ball) and len(steps[0]) == 1
        if is_ball:
            spheres, rows = np.array([((0, 0, 0), 0, 0, 1)], NODE), POINT
    ignores = ABSENT | TOUCHABLE * (index in hand_links(body.arm))
    records, trees = [], []
    for step in steps:
        poses, nodes = mount @ step, spheres.copy()
        ends = moved(spheres["centre"], poses)
        strays = np.linalg.norm(ends[-1] - ends[0], axis=1) / 2 + skin
        # A child may stray further than its parent's centre, and still lies within its sweep.
        nodes["centre"], nodes["radius"] = (ends[0] + ends[-1]) / 2, spheres["radius"] + strays
        if not is_exact:
            nodes["width"] = nodes["radius"]
        places = [*poses[0, :3].T, *poses[-1, :3].T]
        records.append(
            (*places, skin, *rows, 0, frame, segment, index, ignores, len(step) > 1, is_exact)
        )
        trees.append(nodes)
    reach = np.zeros(2) if frame >= SEGMENTS else _extents(trees, is_exact, link.padding)
    return np.array(records, PART), trees, reach


def _extents(trees: Sequence[Table], is_exact: bool, padding: float) -> Floats:
    """Of all that kernels move: the spheres' centres and the hulls' corners."""
    nodes = joined(trees)
    radii = 0.0 if is_exact else (nodes["radius"] + padding) * (nodes["count"] == 1)
    return np.array(extents_of(nodes["centre"], radii))
