"""A URDF's whole tree of links and joints, checked."""

import io
from collections import Counter
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from urdf_parser_py import urdf
from urdf_parser_py.xml_reflection.core import ParseError, Path

from sure_reach.arm.poses import motion, pose_of
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

MAX_LINKS = 1000
_KINDS = ("revolute", "continuous", "prismatic", "fixed")


@dataclass(frozen=True, eq=False)
class TreeJoint:
    """Any joint. It stands at `multiplier * leader + offset`; most joints lead themselves."""

    name: str
    kind: str
    parent: str
    child: str
    origin: Floats
    axis: Floats
    lower: float
    upper: float
    speed: float
    effort: float
    leader: str
    multiplier: float
    offset: float

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"

    def pose(self, position: float) -> Floats:
        """The child link in the parent link."""
        return self.origin @ motion(self.axis, position * self.moves, self.kind == "prismatic")


class Robot:
    """`links` holds urdf_parser_py's links by name, each after its parent."""

    def __init__(self, document: Element) -> None:
        self.name = document.get("name", "robot")
        links, joints = _parse_all(document, "link"), _parse_all(document, "joint")
        self.joints = {name: _tree_joint(joint, joints) for name, joint in joints.items()}
        self.joint_above = _joints_by_child(list(self.joints.values()), links)
        order = _from_the_root(links, self.joint_above)
        self.root = order[0]
        self.links = {name: links[name] for name in order}

    def joints_to(self, link: str) -> list[TreeJoint]:
        """The joints from the root to a link, fixed ones included."""
        path = []
        while link != self.root:
            path.append(self.joint_above[link])
            link = path[-1].parent
        return path[::-1]

    def rest_position(self, joint: TreeJoint) -> float:
        """Where a joint off the chain is taken to stand, with its leader nearest to zero."""
        leader = self.joints[joint.leader]
        return joint.multiplier * min(max(0.0, leader.lower), leader.upper) + joint.offset


def origin_of(element: Any, owner: str) -> Floats:
    """The pose in the `<origin>` of one of urdf_parser_py's objects."""
    origin = element.origin or urdf.Pose()
    xyz, rpy = origin.xyz or [0.0] * 3, origin.rpy or [0.0] * 3
    require_finite([*xyz, *rpy], f"an <origin> of {owner}")
    return pose_of(xyz, rpy)


def require_finite(numbers: list[float], what: str) -> None:
    if not np.isfinite(numbers).all():
        raise SureReachError(f"{what} holds a number that is not finite")


def _parse_all(document: Element, tag: str) -> dict[str, Any]:
    elements = document.findall(tag)
    if len(elements) > MAX_LINKS:
        raise SureReachError(f"it has {len(elements)} {tag}s, and the limit is {MAX_LINKS}")
    for name, uses in Counter(element.get("name") for element in elements).items():
        if not name:
            raise SureReachError(f"a <{tag}> has no name")
        if uses > 1:
            raise SureReachError(f"{uses} {tag}s are named {name!r}")
    return {element.attrib["name"]: _parse(element) for element in elements}


def _parse(element: Element) -> Any:
    try:
        with redirect_stderr(io.StringIO()):  # it complains of each vendor's extra tag
            kind = urdf.Link if element.tag == "link" else urdf.Joint
            return kind.from_xml(element, Path(element.tag))
    except Exception as error:  # the library raises plain exceptions and assertions
        cause = f"{error.e} (at {error.path})" if isinstance(error, ParseError) else error
        raise SureReachError(f"{element.tag} {element.get('name')!r} is broken: {cause}") from error


def _tree_joint(joint: Any, joints: dict[str, Any]) -> TreeJoint:
    owner = f"joint {joint.name!r}"
    if joint.type not in _KINDS:
        raise SureReachError(f"{owner} is {joint.type}; the known types are {', '.join(_KINDS)}")
    axis = np.array(joint.axis if joint.axis and joint.type != "fixed" else [1.0, 0.0, 0.0])
    if not 0 < np.linalg.norm(axis) < np.inf:
        raise SureReachError(f"the <axis> of {owner} has no direction")
    lower, upper = _travel(joint, owner)
    return TreeJoint(
        joint.name,
        joint.type,
        joint.parent,
        joint.child,
        origin_of(joint, owner),
        axis / np.linalg.norm(axis),
        lower,
        upper,
        joint.limit.velocity if joint.limit else 0.0,
        joint.limit.effort if joint.limit else 0.0,
        *_leader(joint, joints),
    )


def _travel(joint: Any, owner: str) -> tuple[float, float]:
    if joint.type == "fixed":
        return 0.0, 0.0
    if joint.type == "continuous":
        return -np.inf, np.inf
    if joint.limit is None:
        raise SureReachError(f"{owner} is {joint.type}, so it needs a <limit>")
    lower, upper = float(joint.limit.lower or 0), float(joint.limit.upper or 0)
    require_finite([lower, upper], f"the <limit> of {owner}")
    if lower > upper:
        raise SureReachError(
            f"the lower limit of {owner}, {lower:g}, is above the upper, {upper:g}"
        )
    return lower, upper


def _leader(joint: Any, joints: dict[str, Any]) -> tuple[str, float, float]:
    """Follow `<mimic>` tags to the joint that moves by itself."""
    multiplier, offset, seen = 1.0, 0.0, {joint.name}
    while joint.mimic and joint.type != "fixed":
        mimic = joint.mimic
        if mimic.joint not in joints:
            raise SureReachError(f"joint {joint.name!r} mimics {mimic.joint!r}, which is no joint")
        if mimic.joint in seen:
            raise SureReachError(f"joint {mimic.joint!r} mimics itself")
        offset += multiplier * (mimic.offset or 0.0)
        multiplier *= 1.0 if mimic.multiplier is None else mimic.multiplier
        require_finite([multiplier, offset], f"the <mimic> of joint {joint.name!r}")
        seen.add(mimic.joint)
        joint = joints[mimic.joint]
    return joint.name, multiplier, offset


def _joints_by_child(joints: list[TreeJoint], links: dict[str, Any]) -> dict[str, TreeJoint]:
    above: dict[str, TreeJoint] = {}
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in links:
                raise SureReachError(f"joint {joint.name!r} names {link!r}, which is no link")
        if above.setdefault(joint.child, joint) is not joint:
            raise SureReachError(
                f"link {joint.child!r} is the child of two joints, "
                f"{above[joint.child].name!r} and {joint.name!r}"
            )
    return above


def _from_the_root(links: dict[str, Any], above: dict[str, TreeJoint]) -> list[str]:
    if not links:
        raise SureReachError("it has no <link>")
    order = [name for name in links if name not in above]
    if len(order) > 1:
        raise SureReachError(f"no joint connects the links {', '.join(map(repr, order))}")
    for parent in order:
        order.extend(joint.child for joint in above.values() if joint.parent == parent)
    if looped := [name for name in links if name not in order]:
        raise SureReachError(f"the joints above link {looped[0]!r} form a loop")
    return order
