"""Collision shapes that hold the last link however it is turned about its joint.

A margin could cover such a turn too, but it would grow the hand along the axis as well, and into
the wrist that it is built close to.
"""

from dataclasses import replace

import numpy as np

from sure_reach.arm.convex import hull_corners
from sure_reach.arm.description import Arm, Shape, Spheres
from sure_reach.arm.hull_trees import hull_tree, leaves_of
from sure_reach.arm.pairs import SampledPostures, joints_between, moving_pairs, pair_array
from sure_reach.arm.poses import inverse, motions, moved
from sure_reach.arm.side_joints import poses_over_travel
from sure_reach.arm.solids import Solid
from sure_reach.arm.spheres import spheres_around
from sure_reach.arrays import Floats

_SIDES = 24
_SLANTS = np.linspace(0, np.pi, 9)  # of the lines that bound a profile


def with_envelope(arm: Arm) -> Arm:
    """Each rigid link of the last segment becomes a solid of revolution.

    The last of them also takes the solids of the fingers, wherever those stand.
    """
    last, spheres = len(arm.joints), arm.spheres
    solid = [at for at, link in enumerate(arm.links) if link.segment == last and link.hulls]
    if spheres is None or not solid:
        return arm
    rigid = [at for at, link in enumerate(arm.links) if link.segment == last and link.rigid]
    palm = max(set(rigid) & set(solid), default=rigid[0])
    carriers = {at: at if at in rigid else palm for at in solid}
    links, poses = list(arm.links), poses_over_travel(arm)
    rows = np.column_stack([spheres.centres, spheres.radii, spheres.links])
    for carrier in set(carriers.values()):
        hulls = [_revolved(arm, at, poses[:, at]) for at in solid if carriers[at] == carrier]
        in_link = [moved(hull, inverse(links[carrier].pose_in_segment)) for hull in hulls]
        links[carrier] = replace(links[carrier], hulls=hull_tree(list(map(_convex, in_link))))
        own = np.insert(spheres_around(arm, hulls), 4, carrier, axis=1)
        rows = np.vstack([rows[rows[:, 4] != carrier], own])
    rows = rows[rows[:, 4].argsort(kind="stable")]
    centres, radii, owners = rows[:, :3].copy(), rows[:, 3].copy(), rows[:, 4].astype(np.int64)
    swept = replace(arm, links=tuple(links))
    pairs = pair_array(_pairs(arm, spheres, swept, carriers))
    return replace(swept, spheres=Spheres(centres, radii, owners, pairs))


def _revolved(arm: Arm, link: int, poses: Floats) -> Floats:
    """The corners of a convex solid about the last axis, in the last segment's frame."""
    axis, tree = arm.joints[-1].axis, arm.links[link].hulls
    assert tree is not None
    normals = np.array([np.cos(_SLANTS), np.sin(_SLANTS)])
    bounds = np.full(len(_SLANTS), -np.inf)
    for corners, padding in leaves_of(tree):
        points = moved(corners, poses).reshape(-1, 3)
        profile = np.column_stack([points @ axis, np.linalg.norm(np.cross(points, axis), axis=1)])
        bounds = np.maximum(bounds, (profile @ normals).max(axis=0) + padding)
    meetings = [
        np.linalg.solve(normals.T[at : at + 2], bounds[at : at + 2])
        for at in range(len(bounds) - 1)
    ]
    heights, radii = np.transpose(meetings)
    across = np.linalg.svd(axis[None])[2][-1] / np.cos(np.pi / _SIDES)
    ring = motions(axis, np.arange(_SIDES) * 2 * np.pi / _SIDES, False)[:, :3, :3] @ across
    return hull_corners(
        (np.outer(heights, axis)[:, None] + radii[:, None, None] * ring).reshape(-1, 3)
    )


def _convex(corners: Floats) -> Solid:
    return Solid("cylinder", np.eye(4), np.zeros(3), Shape(corners, np.zeros((0, 3), np.int64)))


def _pairs(
    arm: Arm, spheres: Spheres, swept: Arm, carriers: dict[int, int]
) -> set[tuple[int, int]]:
    """Less those that only the last joint moves: its limits, as recorded, keep them apart."""
    before, after = SampledPostures(arm), SampledPostures(swept)
    pairs = {(one, other) for one, other in spheres.checked_pairs.tolist()}
    for one, other in moving_pairs(arm):
        if other not in carriers or one in carriers:
            continue
        pair = one, carriers[other]
        if joints_between(arm, pair) == {arm.joint_names[-1]}:
            pairs.discard(pair)
        elif (one, other) in pairs or (
            not before.touching((one, other)).any() and after.touching(pair).any()
        ):
            pairs.add(pair)
    return pairs
