"""The SRDF that MoveIt's clients read their groups and named postures from."""

from contextlib import suppress
from functools import lru_cache
from itertools import combinations
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import hand_links
from sure_reach.geometry.postures import resting_posture
from sure_reach.moveit.robot import Joints, Robot
from sure_reach.task.failure import BlockedError


def srdf_text(robot: Robot) -> str:
    arm, document = robot.arm, Element("robot", name=robot.tree.name)
    group = SubElement(document, "group", name=robot.arm_group)
    SubElement(group, "chain", base_link=arm.root, tip_link=robot.tip)
    postures = {
        name: at for name, at in arm.named_postures.items() if at.keys() >= {*arm.joint_names}
    }
    with suppress(BlockedError):
        postures.setdefault("rest", robot.with_posture({}, resting_posture(robot.body)))
    for name, posture in postures.items():
        _add_state(document, name, robot.arm_group, {at: posture[at] for at in arm.joint_names})
    if (gripper := robot.gripper) is not None:
        group = SubElement(document, "group", name=robot.gripper_group)
        for index in sorted(hand_links(arm)):
            if (name := arm.links[index].name) not in _chain(robot):
                SubElement(group, "link", name=name)
        first = gripper.joints[0]
        grips = {"open": gripper.lower + gripper.upper - gripper.closed, "closed": gripper.closed}
        grips |= {name: at[first] for name, at in arm.named_postures.items() if first in at}
        for name, grip in grips.items():
            _add_state(document, name, robot.gripper_group, dict.fromkeys(gripper.joints, grip))
        groups = {"group": robot.gripper_group, "parent_group": robot.arm_group}
        SubElement(document, "end_effector", groups, name="hand", parent_link=robot.tip)
    for pair in combinations(solid_links(arm), 2):
        if frozenset(pair) not in checked_pairs(arm):
            SubElement(document, "disable_collisions", link1=pair[0], link2=pair[1], reason="Model")
    ElementTree.indent(document)
    return ElementTree.tostring(document, encoding="unicode")


def solid_links(arm: Arm) -> list[str]:
    return [link.name for link in arm.links if link.collisions]


@lru_cache(maxsize=4)
def checked_pairs(arm: Arm) -> set[frozenset[str]]:
    pairs = () if arm.spheres is None else arm.spheres.checked_pairs
    return {frozenset(arm.links[index].name for index in pair) for pair in pairs}


def _chain(robot: Robot) -> set[str]:
    """The links of the arm's group."""
    tip = robot.tip if robot.tip in robot.links else robot.arm.tip
    return {joint.child for joint in robot.tree.joints_to(tip)}


def _add_state(document: Element, name: str, group: str, joints: Joints) -> None:
    state = SubElement(document, "group_state", name=name, group=group)
    for joint, position in joints.items():
        SubElement(state, "joint", name=joint, value=repr(float(position)))
