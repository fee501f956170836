"""Keeping those links apart too that can touch only in a learned geometry.

Links that the URDF keeps apart may meet if a joint really turns the other way, or its zero lies
elsewhere.
"""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.limits import keeping_apart, narrowed_joints
from sure_reach.arm.pairs import (
    ALWAYS,
    NEAR,
    Pair,
    SampledPostures,
    SegmentPoses,
    all_hulls,
    moving_pairs,
)
from sure_reach.arm.robot import Robot

_OTHER_TURN = 0.2  # radians


def with_pairs_for(arm: Arm, segment_poses: SegmentPoses) -> Arm:
    """The arm with more checked pairs or, for links too close for that, narrower limits.

    `segment_poses` maps (count, joints) postures to the learned (count, segments, 4, 4) poses.
    """
    if (spheres := arm.spheres) is None:
        return arm
    robot = Robot(ElementTree.fromstring(arm.urdf))
    hulls, is_narrowed = all_hulls(arm, robot), narrowed_joints(arm)
    described, learned = SampledPostures(arm, hulls), SampledPostures(arm, hulls, segment_poses)
    checked = {(one, other) for one, other in spheres.checked_pairs.tolist()}
    for pair in moving_pairs(arm, robot, list(hulls)):
        if pair in checked or not learned.touching(pair).any():
            continue
        between = is_narrowed[slice(*(arm.links[link].segment for link in pair))]
        is_new = not described.touching(pair).any()
        # Links that sit close together at every posture may graze through a small error alone.
        is_close = described.touching(pair, 5 * NEAR, 100).mean() >= ALWAYS
        by_limits = between.any() or (is_new and is_close and _turned(pair, described, learned))
        narrow = None
        if by_limits and len(between) > 1:
            narrow = keeping_apart(arm, hulls, pair, segment_poses)
        if narrow is not None:
            arm = narrow
        elif is_new and not is_close:
            checked.add(pair)
    pairs = np.array(sorted(checked), dtype=np.int64).reshape(-1, 2)
    return replace(arm, spheres=replace(spheres, checked_pairs=pairs))


def _turned(pair: Pair, described: SampledPostures, learned: SampledPostures) -> bool:
    """Whether the two links are turned against each other far from how the URDF has them."""
    changes = (learned.poses(pair) - described.poses(pair))[:, :3, :3]
    return bool(np.abs(changes).max() > _OTHER_TURN)
