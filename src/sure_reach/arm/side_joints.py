"""The joints off the chain from base to tip: a gripper's, a head's or a second arm's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.arrays import Floats

GRIPPER_WORDS = re.compile("gripper|finger|jaw|knuckle|claw", re.IGNORECASE)
_STEPS = 9

Spans = Mapping[str, tuple[float, float]]  # by side joint, the ends between which it stands


@dataclass(frozen=True, eq=False)
class Gripper:
    """All its `joints` take one position, and their mimics follow."""

    joints: tuple[str, ...]
    lower: float
    upper: float
    closed: float  # `lower` or `upper`

    def closes(self, start: float, end: float) -> bool:
        return abs(end - self.closed) < abs(start - self.closed)


@lru_cache(maxsize=16)
def robot_of(arm: Arm) -> Robot:
    return Robot(ElementTree.fromstring(arm.urdf))


@lru_cache(maxsize=16)
def side_joints_of(arm: Arm) -> dict[str, TreeJoint]:
    """Those that move by themselves. A mimic follows one of these, or one of the arm's."""
    return {
        name: joint
        for name, joint in robot_of(arm).joints.items()
        if joint.moves and joint.leader == name and name not in arm.joint_names
    }


def poses_in_segments(arm: Arm, positions: Mapping[str, float]) -> Floats:
    """(links, 4, 4): each link in its segment. A joint that `positions` lacks is at rest."""
    robot, poses = robot_of(arm), dict[str, Floats]()
    for name in robot.links:
        joint = robot.joint_above.get(name)
        if joint is None or joint.name in arm.joint_names:
            poses[name] = np.eye(4)
        elif joint.leader in positions:
            position = joint.multiplier * positions[joint.leader] + joint.offset
            poses[name] = poses[joint.parent] @ joint.pose(position)
        else:
            poses[name] = poses[joint.parent] @ joint.pose(robot.rest_position(joint))
    return np.array([poses[link.name] for link in arm.links])


def poses_over_travel(arm: Arm) -> Floats:
    """(settings, links, 4, 4): the same at rest, and with all side joints from end to end."""
    sides = side_joints_of(arm).values()
    ends = {at.name: np.nan_to_num([at.lower, at.upper], neginf=-2, posinf=2) for at in sides}
    steps = {name: np.linspace(low, high, _STEPS) for name, (low, high) in ends.items()}
    settings = [{}, *({name: own[at] for name, own in steps.items()} for at in range(_STEPS))]
    return np.array([poses_in_segments(arm, positions) for positions in settings])


@lru_cache(maxsize=16)
def gripper_of(arm: Arm) -> Gripper | None:
    """The side joints on the hand that are named like a gripper's, or that others mimic."""
    fingers = _finger_joints(arm)
    joints = [side_joints_of(arm)[name] for name in dict.fromkeys(at.leader for at in fingers)]
    if not joints:
        return None
    names = tuple(joint.name for joint in joints)
    lower = max(-np.pi, *(joint.lower for joint in joints))
    upper = min(np.pi, *(joint.upper for joint in joints))
    if lower >= upper:  # fingers that count opposite ways, and have no <mimic>
        return None
    sizes = [_bulk(arm, dict.fromkeys(names, end)) for end in (lower, upper)]
    return Gripper(names, lower, upper, upper if sizes[1] < 0.999 * sizes[0] else lower)


def named_grips(arm: Arm, gripper: Gripper) -> dict[str, float]:
    """`open`, `closed`, and the positions that the SRDF names."""
    joint, closed = gripper.joints[0], gripper.closed
    stated = {name: state[joint] for name, state in arm.named_postures.items() if joint in state}
    return {"open": gripper.lower + gripper.upper - closed, "closed": closed} | stated


@lru_cache(maxsize=16)
def hand_links(arm: Arm) -> frozenset[int]:
    """The palm and all on it or, with no gripper, the last segment. Indices into `arm.links`."""
    robot, last = robot_of(arm), len(arm.joints)
    palms = {joint.parent for joint in _finger_joints(arm)}
    return frozenset(
        index
        for index, link in enumerate(arm.links)
        if link.segment == last
        and (not palms or any(joint.child in palms for joint in robot.joints_to(link.name)))
    )


def _finger_joints(arm: Arm) -> list[TreeJoint]:
    last = {link.name for link in arm.links if link.segment == len(arm.joints)}
    leaders = {name for name, joint in side_joints_of(arm).items() if joint.lower < joint.upper}
    on_hand = [
        joint
        for joint in robot_of(arm).joints.values()
        if joint.moves and joint.child in last and joint.leader in leaders
    ]
    gripping = {
        joint.leader
        for joint in on_hand
        if joint.leader != joint.name or GRIPPER_WORDS.search(f"{joint.name} {joint.child}")
    }
    return [joint for joint in on_hand if joint.leader in gripping]


def _bulk(arm: Arm, positions: Mapping[str, float]) -> float:
    """The area of the hand's convex hull, which shrinks as the fingers close."""
    poses, points = poses_in_segments(arm, positions), []
    for index in hand_links(arm):
        link = arm.links[index]
        shapes = [shape.vertices[:: len(shape.vertices) // 500 + 1] for shape in link.collisions]
        points.append(moved(np.vstack([1e-3 * np.eye(4, 3), *shapes]), poses[index]))
    return float(ConvexHull(np.vstack(points), qhull_options="QJ").area)
