"""Choosing the tip, and with it the chain of joints."""

import re

from sure_reach.arm.description import MAX_JOINTS
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.errors import SureReachError

_GRIPPER = re.compile("gripper|finger|jaw|knuckle|claw", re.IGNORECASE)


def choose_tip(robot: Robot, tip: str | None) -> str:
    """The user's tip, or else the only link that could be one."""
    if tip in robot.links:
        return str(tip)
    candidates = _candidates(robot)
    if not candidates:
        raise SureReachError("it has no moving joint")
    if tip is None and len(candidates) == 1:
        return candidates[0]
    listed = ", ".join(f"{link} ({len(_moving(robot, link))} joints)" for link in candidates)
    cause = "the tip is ambiguous" if tip is None else f"it has no link {tip!r}"
    raise SureReachError(f"{cause}. Name the hand's link with --tip; the candidates are {listed}")


def chain_to(robot: Robot, tip: str) -> list[TreeJoint]:
    """The moving joints from the root to the tip."""
    chain = _moving(robot, tip)
    if not 1 <= len(chain) <= MAX_JOINTS:
        raise SureReachError(
            f"{len(chain)} joints move the tip {tip!r}, but an arm has 1 to {MAX_JOINTS}"
        )
    for joint in chain:
        if joint.leader != joint.name:
            raise SureReachError(
                f"joint {joint.name!r} mimics {joint.leader!r}, but each joint between root and "
                f"tip must move by itself. Choose a --tip no further out than {joint.parent!r}"
            )
        if joint.lower == joint.upper:
            raise SureReachError(
                f"joint {joint.name!r} has no travel: give its <limit> a lower and an upper "
                "value, or make it fixed"
            )
    return chain


def _moving(robot: Robot, link: str) -> list[TreeJoint]:
    return [joint for joint in robot.joints_to(link) if joint.moves]


def _candidates(robot: Robot) -> list[str]:
    """The links that end a branch or carry a gripper's joint, the furthest out first."""
    parents = {joint.parent for joint in robot.joints.values()}
    palms = {
        joint.parent
        for joint in robot.joints.values()
        if joint.moves and _GRIPPER.search(f"{joint.name} {joint.child}")
    }
    ends = [link for link in robot.links if link not in parents or link in palms]
    joint_counts = {link: len(_moving(robot, link)) for link in ends}
    return sorted(filter(joint_counts.get, ends), key=lambda link: -joint_counts[link])
