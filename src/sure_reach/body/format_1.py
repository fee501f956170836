"""Bringing a model of format 1 up to date.

The release that wrote it passed over parts of the URDF, whose text the model holds. Limits are
taken from that text, and links that got no spheres are covered. Where the stored geometry is wrong
for good, the model still opens, and `Arm.misread` says why it must not move an arm.
"""

from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sure_reach.arm.bare_links import add_missing_collisions, refuse_bodies_without_shape
from sure_reach.arm.description import Arm, Joint, Link
from sure_reach.arm.hull_trees import with_hull_trees
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.links import Geometry, TreeLink
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.errors import SureReachError


def add_new_fields(stored: Any) -> None:
    """Give the stored JSON the fields that format 2 added, with values that change nothing."""
    try:
        arm = stored["body"]["arm"]
        arm.update(misread="", named_postures={})
        for link in arm["links"]:
            link["hulls"] = None
        for joint in arm["joints"]:
            joint["max_acceleration"] = "inf"
    except (KeyError, TypeError) as error:
        raise ValueError("its arm is missing or of the wrong type") from error


def corrected(model: Model) -> Model:
    body = model.body
    try:
        robot = Robot(ElementTree.fromstring(body.arm.urdf))
        joints = tuple(_limited(joint, robot.joints[joint.name]) for joint in body.arm.joints)
        arm = replace(body.arm, joints=joints)
        _refuse_wrong_turns(arm, robot)
        if arm.spheres is not None:
            arm = with_hull_trees(_covered(replace(body, arm=arm), robot), robot)
    except SureReachError as error:
        arm = replace(body.arm, misread=str(error))
    except (ElementTree.ParseError, KeyError) as error:
        raise ValueError("its URDF cannot be right") from error
    return replace(model, body=replace(body, arm=arm))


def _limited(stored: Joint, hard: TreeJoint) -> Joint:
    soft, lower, upper = arm_joint(hard, stored.origin), stored.lower, stored.upper
    if soft.kind != stored.kind:
        raise SureReachError(f"the continuous joint {stored.name!r} has soft limits")
    if hard.lower <= lower and upper <= hard.upper:
        lower, upper = max(lower, soft.lower), min(upper, soft.upper)
    else:  # learning moved the limits with the joint's sign or zero, so either end may be either
        margin = max(soft.lower - hard.lower, hard.upper - soft.upper)
        lower, upper = lower + margin, upper - margin
    if lower >= upper:
        raise SureReachError(f"the soft limits of joint {stored.name!r} leave it no travel")
    return replace(stored, lower=lower, upper=upper, max_acceleration=soft.max_acceleration)


def _refuse_wrong_turns(arm: Arm, robot: Robot) -> None:
    """Quaternions were taken for no turn, and GLB meshes as Z-up."""
    for name, joint in robot.joints.items():
        if _lost_its_turn(joint.attributes.element, joint.origin):
            raise SureReachError(f"the quat_xyzw of joint {name!r} was ignored")
    for link in arm.links if arm.spheres is not None else ():
        stated = robot.links[link.name]
        for item in stated.collisions or (stated.visuals if link.segment else []):
            if _lost_its_turn(item.element, item.pose) or _is_glb(item):
                raise SureReachError(f"a shape of link {link.name!r} is turned the wrong way")


def _lost_its_turn(element: ElementTree.Element, pose: Floats) -> bool:
    has_quaternion = element.find("origin[@quat_xyzw]") is not None
    return has_quaternion and not np.allclose(pose[:3, :3], np.eye(3))


def _is_glb(item: Geometry) -> bool:
    return item.filename.strip().lower().endswith(".glb")


def _covered(body: Body, robot: Robot) -> Arm:
    """The arm with spheres for the stored visual shapes of links that have no other."""
    arm = body.arm
    links = tuple(_solid(link, robot.links[link.name]) for link in arm.links)
    refuse_bodies_without_shape(replace(arm, links=links))
    if links == arm.links:
        return arm
    # Slow to import, and most models never need them.
    from sure_reach.arm.learned_pairs import with_pairs_for
    from sure_reach.arm.spheres import with_spheres

    assert arm.spheres is not None
    document = ElementTree.fromstring(arm.urdf)
    add_missing_collisions(document, robot, robot.joints[arm.joint_names[0]])
    names = [link.name for link in arm.links if link.collisions]
    checked = {frozenset(arm.links[at].name for at in pair) for pair in arm.spheres.checked_pairs}
    unchecked = {frozenset((one, other)) for one in names for other in names} - checked
    solid = replace(arm, urdf=ElementTree.tostring(document, encoding="unicode"), links=links)
    covered = with_spheres(solid, Robot(document), unchecked)
    return covered if body.report is None else with_pairs_for(covered, body.segment_poses)


def _solid(link: Link, stated: TreeLink) -> Link:
    if not link.segment or link.collisions or not stated.visuals:
        return link
    if len(link.visuals) != len(stated.visuals):  # a mesh was missing, or is in several parts
        raise SureReachError(f"the moving link {link.name!r} got no collision shape")
    return replace(link, collisions=tuple(replace(item, colour=None) for item in link.visuals))
