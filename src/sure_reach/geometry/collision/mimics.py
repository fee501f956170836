"""Joints off the chain that mimic one of the arm's, such as a counterweight's piston.

Kernels place them for each posture, in frames after the segments'. Along a step, their links are
taken to be fixed in their segments, give or take the furthest that the joints can move them.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.arm.robot import TreeJoint
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.side_spans import reaches_of, side_ranges
from sure_reach.geometry.forward_kinematics import (
    JOINT,
    SEGMENTS,
    Table,
    set_poses,
    upright_frame,
    upright_frames,
)

_MOST_MIMICS = 16  # further ones cover their whole travel, as side joints do
FRAMES = SEGMENTS + _MOST_MIMICS


class Mount(NamedTuple):
    """A link hangs by `path`, which begins with a side joint, from `pose` in a kernel's frame."""

    frame: int
    pose: Floats
    path: tuple[TreeJoint, ...] = ()


class Mimics(NamedTuple):
    table: Table  # `mount` is the frame before a joint, and `lever` its links' metres per unit
    mounts: dict[str, Mount]  # by link
    balls: list[tuple[int, Floats, float]]  # a segment, and a ball in it that such links stay in


def mimics_of(body: Body, extents: Mapping[str, float]) -> Mimics:
    """`extents` holds how far each solid link reaches from its own origin."""
    arm, robot, upright = body.arm, robot_of(body.arm), upright_frames(body)
    mounts = {robot.root: Mount(0, np.eye(4))}
    rows, balls = list[Table](), []
    for link in list(robot.links)[1:]:
        joint = robot.joint_above[link]
        frame, pose, path = mounts[joint.parent]
        if joint.name in arm.joint_names:
            segment = arm.joint_names.index(joint.name) + 1
            mounts[link] = Mount(segment, upright[segment].T)
        elif not joint.moves and not path:
            mounts[link] = Mount(frame, pose @ joint.origin)
        elif path or joint.leader not in arm.joint_names or len(rows) == _MOST_MIMICS:
            mounts[link] = Mount(frame, pose, (*path, joint))
        else:
            turn, reach = upright_frame(joint.axis), _reach(body, joint, extents)
            leader, row = arm.joint_names.index(joint.leader), np.zeros(1, JOINT)
            at_zero = joint.multiplier * _learned_zero(body, leader) + joint.offset
            set_poses(row, (pose @ joint.pose(at_zero) @ turn)[None])
            row["prismatic"], row["leader"], row["mount"] = joint.kind == "prismatic", leader, frame
            row["gain"] = joint.multiplier * body.chain.gains[leader]
            row["lever"] = 1.0 if joint.kind == "prismatic" else reach
            if frame < SEGMENTS:
                balls.append((frame, (pose @ joint.origin)[:3, 3], reach))
            mounts[link] = Mount(SEGMENTS + len(rows), inverse(turn))
            rows.append(row)
    return Mimics(np.concatenate([np.zeros(0, JOINT), *rows], dtype=JOINT), mounts, balls)


def _learned_zero(body: Body, index: int) -> float:
    """Where one of the arm's joints stands while it reads zero."""
    joint = body.arm.joints[index]
    shift = inverse(joint.origin) @ body.chain.origins[index]
    if joint.kind == "prismatic":
        return float(joint.axis @ shift[:3, 3])
    x, y = upright_frame(joint.axis)[:3, :2].T
    return math.atan2(y @ shift[:3, :3] @ x, x @ shift[:3, :3] @ x)


def _reach(body: Body, joint: TreeJoint, extents: Mapping[str, float]) -> float:
    """From the joint's origin, of all that it carries."""
    robot, reaches = robot_of(body.arm), [0.0]
    for link, extent in extents.items():
        if joint in (path := robot.joints_to(link)):
            below = path[path.index(joint) :]
            reaches.append(reaches_of(below, side_ranges(robot, below, {}), extent)[0])
    return max(reaches)
