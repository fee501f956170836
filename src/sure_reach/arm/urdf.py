"""Reading an arm from URDF or xacro."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from sure_reach.arm.bare_links import add_missing_collisions
from sure_reach.arm.description import MAX_JOINTS, Arm, Link
from sure_reach.arm.documents import Semantics, read_document, read_srdf
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.packages import Packages
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.arm.shapes import ShapeReader
from sure_reach.arm.side_joints import GRIPPER_WORDS
from sure_reach.errors import SureReachError

_VERSIONS = ("1.0", "1.1", "1.2")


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
        if joint.moves and GRIPPER_WORDS.search(f"{joint.name} {joint.child}")
    }
    ends = [link for link in robot.links if link not in parents or link in palms]
    joint_counts = {link: len(_moving(robot, link)) for link in ends}
    return sorted(filter(joint_counts.get, ends), key=lambda link: -joint_counts[link])


def read_arm(
    path: str | Path,
    tip: str | None = None,
    *,
    srdf: str | Path | None = None,
    package_paths: Sequence[str | Path] = (),
    collisions: bool = True,
    xacro_arguments: Mapping[str, str] | None = None,
) -> Arm:
    """The chain from the description's root to `tip`, with all the links that it carries.

    `package_paths` are folders that hold packages or meshes. With `collisions=False` no collision
    shape is read, and nothing keeps the arm from touching itself.
    """
    path = Path(path).expanduser()
    packages = Packages(path, package_paths)
    document = read_document(path, packages, xacro_arguments)
    with _naming(path):
        _check_version(document)
        robot = Robot(document)
        tip = choose_tip(robot, tip)
        if collisions:
            add_missing_collisions(document, robot, chain_to(robot, tip)[0])
            robot = Robot(document)
        chain = chain_to(robot, tip)
        links = _links(robot, chain, ShapeReader(document, packages), collisions)
        joints = tuple(
            arm_joint(joint, links[joint.parent].pose_in_segment @ joint.origin) for joint in chain
        )
    arm = Arm(
        name=robot.name,
        urdf=ElementTree.tostring(document, encoding="unicode"),
        root=robot.root,
        tip=tip,
        joints=joints,
        links=tuple(sorted(links.values(), key=lambda link: link.segment)),
        tip_pose=links[tip].pose_in_segment,
        spheres=None,
    )
    allowed, named = Semantics(set(), {})
    if srdf:
        allowed, named = read_srdf(Path(srdf).expanduser(), packages, robot.links, xacro_arguments)
    arm = replace(arm, named_postures=named)
    if not collisions:
        return arm
    # Slow to import, and nodes never need it.
    from sure_reach.arm.spheres import with_collision_model

    with _naming(path):
        return with_collision_model(arm, robot, allowed)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except SureReachError as error:
        raise SureReachError(f"Cannot use {path}: {error}.") from error
    except MemoryError as error:
        raise SureReachError(
            f"Cannot use {path}: its meshes need more memory than is left. Simplify the largest."
        ) from error


def _check_version(document: ElementTree.Element) -> None:
    if (version := document.get("version", "1.0").strip()) not in _VERSIONS:
        raise SureReachError(
            f"it states the URDF version {version!r}, and the known ones are {', '.join(_VERSIONS)}"
        )


def _links(
    robot: Robot, chain: list[TreeJoint], shapes: ShapeReader, collisions: bool
) -> dict[str, Link]:
    links: dict[str, Link] = {}
    for name, parsed in robot.links.items():
        joint = robot.joint_above.get(name)
        if joint is None or joint in chain:
            segment, pose, rigid = chain.index(joint) + 1 if joint else 0, np.eye(4), True
        else:
            parent = links[joint.parent]
            segment, rigid = parent.segment, parent.rigid and not joint.moves
            pose = parent.pose_in_segment @ joint.pose(robot.rest_position(joint))
        solid = shapes.collisions(parsed) if collisions else ()
        centre = parsed.inertial_pose[:3, 3].copy()
        links[name] = Link(
            name, segment, pose, rigid, parsed.mass, centre, shapes.visuals(parsed), solid
        )
    return links
