"""All the space that a link may fill in its segment, as convex hulls."""

from itertools import product
from typing import NamedTuple

import numpy as np

from sure_reach.arm.convex import convex_pieces, hull_corners
from sure_reach.arm.description import Arm, Link
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.arm.solids import solids_of
from sure_reach.arrays import Floats

# A long branch on the base, or one with more joints, is no gripper but a head or a second arm.
LONGEST_FINGER = 0.3
MOST_FINGER_JOINTS = 5
_MOST_STEPS = 17
_MOST_POSES = 256


class Hull(NamedTuple):
    """All within `padding` of the corners' hull. With one corner, it is a sphere."""

    corners: Floats
    padding: float = 0.0


def link_hulls(arm: Arm, link: Link, robot: Robot) -> list[Hull]:
    """In the segment's frame. A finger's hulls hold it at every point of its travel."""
    solids = solids_of(link, robot)
    if not solids:
        return []
    extent = max(np.linalg.norm(solid.shape.vertices, axis=1).max() for solid in solids)
    poses, padding = _travel(arm, link, robot, extent)
    hulls = []
    for solid in solids:
        if solid.kind == "sphere" and len(poses) == 1:
            hulls.append(Hull(moved(solid.pose[None, :3, 3], poses[0]), solid.half_sizes[0]))
        else:
            for piece in convex_pieces(solid.shape):
                hulls.append(Hull(hull_corners(moved(piece, poses).reshape(-1, 3)), padding))
    return hulls


def _travel(arm: Arm, link: Link, robot: Robot, extent: float) -> tuple[Floats, float]:
    """The link's poses on a grid over its side joints, and how far it strays between them."""
    at_rest = link.pose_in_segment[None], 0.0
    path = robot.joints_to(link.name)
    side = [joint for joint in path if joint.moves and joint.name not in arm.joint_names]
    if not side:
        return at_rest
    path = path[path.index(side[0]) :]
    leaders = {joint.leader: robot.joints[joint.leader] for joint in side}
    lever = extent + sum(float(np.linalg.norm(joint.origin[:3, 3])) for joint in path[1:])
    if len(leaders) > MOST_FINGER_JOINTS or (lever > LONGEST_FINGER and not link.segment):
        return at_rest
    turning = [joint for joint in side if joint.kind != "prismatic"]
    steps = min(int(_MOST_POSES ** (1 / len(leaders))), _MOST_STEPS) if turning else 2
    grids = {name: np.linspace(*_range(leader), steps) for name, leader in leaders.items()}
    mount = next(item for item in arm.links if item.name == path[0].parent).pose_in_segment
    poses = np.array(
        [
            mount @ _pose_along(path, dict(zip(grids, positions, strict=True)))
            for positions in product(*grids.values())
        ]
    )
    lever += np.ptp(poses[:, :3, 3], axis=0).max() * (len(turning) < len(side))
    turns = [
        (grid[1] - grid[0]) * sum(abs(j.multiplier) for j in turning if j.leader == name)
        for name, grid in grids.items()
    ]
    return poses, lever * min(float(np.square(turns).sum()) / 8, 2.0)  # an arc's height


def _range(joint: TreeJoint) -> tuple[float, float]:
    if joint.kind != "prismatic" and joint.upper - joint.lower > 2 * np.pi:
        return -np.pi, np.pi
    return joint.lower, joint.upper


def _pose_along(path: list[TreeJoint], leaders: dict[str, float]) -> Floats:
    pose = np.eye(4)
    for joint in path:
        pose = pose @ joint.pose(joint.multiplier * leaders.get(joint.leader, 0.0) + joint.offset)
    return pose
