"""A learned body as a URDF, for tools that know nothing of model files."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sure_reach.arm.attributes import child_of, set_origin, text_of
from sure_reach.arm.export import replace_quaternions, to_version_1_0, write_meshes
from sure_reach.arm.poses import motion
from sure_reach.arm.robot import Robot
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.files import replacing


def urdf_text(body: Body) -> str:
    """The arm's URDF with the learned joints. Its meshes are named as in the original."""
    return _text(_document(body))


def export_urdf(
    model: Model, path: str | Path, *, keep_mesh_paths: bool = False, version_1_0: bool = False
) -> list[str]:
    """Write the URDF and, in a folder beside it, the meshes that the model holds.

    Returns the names of the meshes that the model lacks. With `keep_mesh_paths` no mesh is
    written, and all are named as in the original. `version_1_0` leaves out what later ones added.
    """
    path, document = Path(path).expanduser().absolute(), _document(model.body)
    with replacing(path) as draft:
        folder = path.with_name(f"{path.stem}_meshes")
        lacking = [] if keep_mesh_paths else write_meshes(model.arm, document, folder)
        if version_1_0:
            to_version_1_0(document)
        draft.write_text(_text(document), encoding="utf-8")
    return lacking


def hand_link(body: Body) -> str:
    """The exported link at the learned hand: the tip, unless that would displace its shapes."""
    arm = body.arm
    robot = robot_of(arm)
    if _is_bare_frame(robot, arm.tip) or np.allclose(body.chain.hand, arm.tip_pose, atol=1e-9):
        return arm.tip
    name = f"{arm.tip}_tracked"
    while name in robot.links:
        name += "_"
    return name


def marker_link(body: Body) -> str:
    """The exported link at the marker, or at the camera on the hand."""
    if body.marker is None:
        return hand_link(body)
    taken = {*robot_of(body.arm).links, hand_link(body), body.tracker_frame}
    name = body.camera_frame or f"{body.arm.tip}_marker"
    while name in taken:
        name += "_tracked"
    return name


def as_exported(body: Body) -> Body:
    """What a URDF can say of a body: no sag, droop or backlash, and gains right at mid-range."""
    arm, chain = body.arm, body.chain
    signs = np.sign(chain.gains)
    middles = (
        np.where(arm.continuous, 0, arm.lower) / 2 + np.where(arm.continuous, 0, arm.upper) / 2
    )
    shifts = map(motion, chain.axes, (chain.gains - signs) * middles, arm.prismatic)
    plain = chain._replace(
        origins=chain.origins @ np.array(list(shifts)),
        axes=chain.axes * signs[:, None],
        gains=np.ones(len(signs)),
        compliances=np.zeros(len(signs)),
        droop=np.zeros(3),
    )
    return replace(body, chain=plain, backlash=np.zeros(len(signs)))


def _document(body: Body) -> Element:
    arm, chain = body.arm, as_exported(body).chain
    arm.require_well_read()
    document = ElementTree.fromstring(arm.urdf)
    replace_quaternions(document)
    robot = Robot(document)
    elements = {joint.get("name"): joint for joint in document.findall("joint")}
    poses = {link.name: link.pose_in_segment for link in arm.links}
    hand = hand_link(body)
    if hand != arm.tip:
        _add_frame(document, hand, arm.tip, np.linalg.inv(arm.tip_pose) @ chain.hand)
    elif _is_bare_frame(robot, hand):
        moved_poses = poses | {hand: chain.hand}
        for joint in robot.joints.values():
            if hand in (joint.parent, joint.child):
                place = chain.hand if hand == joint.child else poses[hand] @ joint.origin
                set_origin(elements[joint.name], np.linalg.inv(moved_poses[joint.parent]) @ place)
    for name, origin, axis in zip(arm.joint_names, chain.origins, chain.axes, strict=True):
        set_origin(elements[name], np.linalg.inv(poses[robot.joints[name].parent]) @ origin)
        child_of(elements[name], "axis").set("xyz", text_of(axis))
    for own in arm.joints:
        if own.kind != "continuous":
            _set_limits(elements[own.name], repr(float(own.lower)), repr(float(own.upper)))
    if body.marker is not None:
        _add_frame(
            document, marker_link(body), robot.joints[arm.joint_names[-1]].child, body.marker
        )
    if body.tracker_pose is not None and body.tracker_frame not in robot.links:
        # A detector gives its tag a parent in tf, and a frame can have only one.
        name = f"{body.tracker_frame}_fixed" if body.camera_frame else body.tracker_frame
        _add_frame(document, name, arm.root, body.tracker_pose)
    return document


def _is_bare_frame(robot: Robot, name: str) -> bool:
    link = robot.links[name]
    return not (robot.joint_above[name].moves or link.visuals or link.collisions)


def _add_frame(document: Element, name: str, parent: str, pose: Floats) -> None:
    joint_name = f"{name}_joint"
    while any(joint.get("name") == joint_name for joint in document.findall("joint")):
        joint_name += "_"
    # Without an <inertial>, PyBullet would give the frame a kilogram.
    inertial = SubElement(SubElement(document, "link", name=name), "inertial")
    SubElement(inertial, "mass", value="0")
    SubElement(inertial, "inertia", dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), "0"))
    joint = SubElement(document, "joint", name=joint_name, type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=name)
    set_origin(joint, pose)


def _set_limits(joint: Element, lower: str, upper: str) -> None:
    for limit in joint.findall("limit"):
        limit.attrib |= {"lower": lower, "upper": upper}
    for safety in joint.findall("safety_controller"):
        safety.attrib |= {"soft_lower_limit": lower, "soft_upper_limit": upper}


def _text(document: Element) -> str:
    ElementTree.indent(document)
    return f'<?xml version="1.0"?>\n{ElementTree.tostring(document, encoding="unicode")}\n'
