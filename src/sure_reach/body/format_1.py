"""Bringing a model of format 1 up to date.

The release that wrote it passed over parts of the URDF, whose text the model holds. Limits are
taken from that text, links get their hull trees, and those that got no spheres are covered. Where
the stored geometry is wrong for good, the model still opens, and `Arm.misread` says why it must not
move an arm.
"""

from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sure_reach.arm.bare_links import add_missing_collisions, refuse_bodies_without_shape
from sure_reach.arm.description import Arm, Joint, Link
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.links import Geometry, TreeLink
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.errors import SureReachError

_SMALLEST_FIXTURE = 0.6  # metres


def add_new_fields(stored: Any) -> None:
    """Give the stored JSON the fields that format 2 added, with values that change nothing."""
    try:
        body, arm = stored["body"], stored["body"]["arm"]
        body.update(
            tracker_scale=1.0, marker=None, camera_frame="", recorded=None, marker_error=0.0
        )
        body["open_turn"] = 0.0
        if body["report"] is not None:
            body["report"].update(touches=0, fitted_urdf_error=None, recorded_hand_error=None)
            body["report"].update(held_out_spots=[], held_out_turns=None)
        arm.update(misread="", named_postures={})
        for link in arm["links"]:
            link["hulls"] = None
        for joint in arm["joints"]:
            joint["max_acceleration"] = "inf"
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("its arm is missing or of the wrong type") from error


def corrected(model: Model) -> Model:
    body = model.body
    try:
        robot = Robot(ElementTree.fromstring(body.arm.urdf))
        joints = tuple(_limited(joint, robot.joints[joint.name]) for joint in body.arm.joints)
        arm = replace(body.arm, joints=joints)
        _refuse_wrong_turns(arm, robot)
        if arm.spheres is not None:
            arm = _with_hulls(replace(body, arm=arm), robot)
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


def _with_hulls(body: Body, robot: Robot) -> Arm:
    """The arm with hull trees, and with stored visual shapes for links that have no other."""
    # Slow to import, and later formats never need them.
    from sure_reach.arm.hull_trees import with_hull_trees
    from sure_reach.arm.pairs import checked_pairs, learned_pairs, pair_array
    from sure_reach.arm.spheres import with_collision_model

    arm, stored = body.arm, body.arm.spheres
    assert stored is not None
    links = tuple(_solid(link, robot.links[link.name]) for link in arm.links)
    refuse_bodies_without_shape(replace(arm, links=links))
    # The SRDF is not stored, so pairs stay as they are, but for links whose place was not known.
    known = [link.name for link in arm.links if link.collisions and _was_placed(link, arm, robot)]
    settled = {frozenset((one, other)) for one in known for other in known}
    if links == arm.links and not any(map(_was_covered_in_part, links)):
        arm = with_hull_trees(arm, robot)
        if len(known) == sum(bool(link.collisions) for link in links):
            return arm
        spheres = replace(stored, checked_pairs=checked_pairs(arm, settled))
    else:
        document = ElementTree.fromstring(arm.urdf)
        add_missing_collisions(document, robot, robot.joints[arm.joint_names[0]])
        arm = replace(arm, urdf=ElementTree.tostring(document, encoding="unicode"), links=links)
        arm = with_collision_model(arm, Robot(document), settled)
        assert arm.spheres is not None
        spheres = arm.spheres
    pairs = {(one, other) for one, other in spheres.checked_pairs.tolist()}
    pairs |= {
        (one, other)
        for one, other in stored.checked_pairs.tolist()
        if links[one].name in known and links[other].name in known
    }
    if body.report is not None:
        pairs |= learned_pairs(arm, body.segment_poses, pairs)
    return replace(arm, spheres=replace(spheres, checked_pairs=pair_array(pairs)))


def _was_covered_in_part(link: Link) -> bool:
    """A table or floor had spheres only within the arm's reach, which a held object extends."""
    if link.segment or not link.collisions:
        return False
    points = moved(np.vstack([shape.vertices for shape in link.collisions]), link.pose_in_segment)
    return bool(np.ptp(points, axis=0).max() > _SMALLEST_FIXTURE)


def _was_placed(link: Link, arm: Arm, robot: Robot) -> bool:
    """Fingers were taken over their travel, but a second arm or a linkage only at rest."""
    path = robot.joints_to(link.name)
    follows = any(at.leader != at.name and at.leader in arm.joint_names for at in path)
    return link.rigid or (link.segment > 0 and not follows)


def _solid(link: Link, stated: TreeLink) -> Link:
    if not link.segment or link.collisions or not stated.visuals:
        return link
    if len(link.visuals) != len(stated.visuals):  # a mesh was missing, or is in several parts
        raise SureReachError(f"the moving link {link.name!r} got no collision shape")
    return replace(link, collisions=tuple(replace(item, colour=None) for item in link.visuals))
