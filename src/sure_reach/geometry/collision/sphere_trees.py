"""A body's collision spheres as one tree per link, and bounds on how fast they can move."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY, steepest_droop
from sure_reach.geometry.forward_kinematics import Table, upright_frames

# In depth-first order: a node's first child follows it, and `after` skips all that it holds.
_NODE = np.dtype(
    [
        ("centre", "f4", 3),
        ("radius", "f4"),
        ("after", "i4"),
        ("segment", "i4"),
        ("link", "i4"),
        ("is_leaf", "?"),
    ],
    align=True,
)
_DROOP = np.dtype([("centre", "f4", 3), ("terms", "f4", 3), ("steepest", "f4")], align=True)
_Row = tuple[Floats, float, int, int, int, bool]
_MOST_CHILDREN = 4
_OVERTRAVEL = 1.1  # a slide may read a little past its limit


class SphereTrees(NamedTuple):
    nodes: Table
    roots: Ints  # of the links that move
    pairs: Ints  # (pairs, 2) roots, the one nearer the base first
    levers: Floats  # (segments, joints): metres that any of a segment moves per unit of motion
    sag_rates: Floats  # (joints, joints): how much a row's sag can change per unit of motion
    droop: Table  # one record


@lru_cache(maxsize=16)
def sphere_trees_of(body: Body) -> SphereTrees:
    arm, upright = body.arm, upright_frames(body)
    rows: list[_Row] = []
    root_of: dict[int, int] = {}
    pairs = []
    if (spheres := arm.spheres) is not None:
        for link in np.unique(spheres.links):
            own, segment = spheres.links == link, arm.links[link].segment
            root_of[link] = len(rows)
            centres = spheres.centres[own] @ upright[segment, :3, :3]
            _add_tree(rows, centres, spheres.radii[own], segment, link)
        pairs = [
            sorted((root_of[a], root_of[b]), key=lambda root: rows[root][3])
            for a, b in spheres.checked_pairs
            if a in root_of and b in root_of and arm.links[a].segment != arm.links[b].segment
        ]
    nodes = np.array(rows, _NODE)
    # The hand goes first, since it is the likeliest to touch.
    roots = [root for root in reversed(root_of.values()) if rows[root][3] > 0]
    return SphereTrees(
        nodes,
        np.array(roots, dtype=np.int64),
        np.array(pairs, dtype=np.int64).reshape(-1, 2),
        _sphere_levers(body, nodes, upright),
        _sag_rates(body),
        _droop(body, nodes),
    )


def _add_tree(
    rows: list[_Row],
    centres: Floats,
    radii: Floats,
    segment: int,
    link: int,
) -> None:
    index = len(rows)
    centre = ((centres + radii[:, None]).max(0) + (centres - radii[:, None]).min(0)) / 2
    radius = (np.linalg.norm(centres - centre, axis=1) + radii).max()
    rows.append((centre, radius, index + 1, segment, link, True))
    if len(radii) > 1:
        members = np.arange(len(radii))
        groups = (
            list(members[:, None]) if len(radii) <= _MOST_CHILDREN else _halves(centres, members)
        )
        if len(radii) > 2 * _MOST_CHILDREN:
            groups = [quarter for half in groups for quarter in _halves(centres, half)]
        for group in groups:
            _add_tree(rows, centres[group], radii[group], segment, link)
        rows[index] = (centre, radius, len(rows), segment, link, False)


def _halves(centres: Floats, members: Ints) -> list[Ints]:
    widest = np.ptp(centres[members], axis=0).argmax()
    return np.array_split(members[centres[members, widest].argsort(kind="stable")], 2)


def _levers(body: Body, segment: int, points: Floats) -> Floats:
    """(joints,): a bound on these points' distance from each turning axis, and 1 for a slide."""
    chain, arm = body.chain, body.arm
    levers, beyond = np.zeros(len(chain.gains)), 0.0
    for joint in reversed(range(segment)):
        radial = np.linalg.norm(np.cross(points, chain.axes[joint]), axis=1).max()
        levers[joint] = 1.0 if chain.prismatic[joint] else radial + beyond
        beyond += np.linalg.norm(points, axis=1).max()
        if chain.prismatic[joint]:
            travel = max(abs(arm.lower[joint]), abs(arm.upper[joint]))
            beyond += _OVERTRAVEL * abs(chain.gains[joint]) * travel
        points = chain.origins[joint, None, :3, 3]
    return levers


def _sphere_levers(body: Body, nodes: Table, upright: Floats) -> Floats:
    levers = np.zeros((len(upright), len(upright) - 1))
    for segment in range(1, len(upright)):
        centres = nodes["centre"][nodes["segment"] == segment] @ upright[segment, :3, :3].T
        if segment == len(upright) - 1:
            centres = np.vstack([centres, body.chain.hand[:3, 3]])
        if len(centres):
            levers[segment] = _levers(body, segment, centres)
    return levers


def _droop(body: Body, nodes: Table) -> Table:
    arm, chain = body.arm, body.chain
    travels = np.maximum(np.abs(arm.lower), np.abs(arm.upper)) * np.abs(chain.gains)
    links = np.linalg.norm(chain.origins[1:, :3, 3], axis=1).sum()
    shapes = np.linalg.norm(nodes["centre"][nodes["segment"] > 0], axis=1).max(initial=0.0)
    reach = links + _OVERTRAVEL * travels[chain.prismatic].sum() + shapes
    return np.array([(chain.origins[0, :3, 3], chain.droop, steepest_droop(chain, reach))], _DROOP)


def _sag_rates(body: Body) -> Floats:
    """A load changes by the second derivatives of the masses' heights, which levers bound."""
    chain = body.chain
    moments = sum(
        GRAVITY * mass * _levers(body, joint + 1, chain.mass_centres[joint, None])
        for joint, mass in enumerate(chain.masses)
    )
    rows, columns = np.indices((len(chain.gains),) * 2)
    bounds = np.asarray(moments)[np.maximum(rows, columns)]
    return np.abs(chain.compliances)[:, None] * bounds * ~chain.prismatic[np.minimum(rows, columns)]
