"""A URDF's whole tree of links and joints, checked."""

from collections import Counter
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from sure_reach.arm.attributes import Attributes, require_finite
from sure_reach.arm.links import TreeLink, tree_link
from sure_reach.arm.poses import motion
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
    lower: float  # its hard stops
    upper: float
    attributes: Attributes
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
    """`links` holds the links by name, each after its parent."""

    def __init__(self, document: Element) -> None:
        self.name = document.get("name", "robot")
        links = {name: tree_link(item) for name, item in _by_name(document, "link").items()}
        joints = {
            name: Attributes(item, f"joint {name!r}")
            for name, item in _by_name(document, "joint").items()
        }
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


def _by_name(document: Element, tag: str) -> dict[str, Element]:
    elements = document.findall(tag)
    if len(elements) > MAX_LINKS:
        raise SureReachError(f"it has {len(elements)} {tag}s, and the limit is {MAX_LINKS}")
    for name, uses in Counter(element.get("name") for element in elements).items():
        if not name:
            raise SureReachError(f"a <{tag}> has no name")
        if uses > 1:
            raise SureReachError(f"{uses} {tag}s are named {name!r}")
    return {element.attrib["name"]: element for element in elements}


def _tree_joint(joint: Attributes, joints: dict[str, Attributes]) -> TreeJoint:
    kind = joint.text("type")
    if kind not in _KINDS:
        raise SureReachError(f"{joint.owner} is {kind}; the known types are {', '.join(_KINDS)}")
    has_axis = kind != "fixed" and joint.has_child("axis")
    axis = np.array(joint.child("axis").numbers("xyz", 3) if has_axis else [1.0, 0.0, 0.0])
    if not 0 < np.linalg.norm(axis) < np.inf:
        raise SureReachError(f"the <axis> of {joint.owner} has no direction")
    lower, upper = _travel(joint, kind)
    return TreeJoint(
        joint.text("name"),
        kind,
        joint.child("parent").text("link"),
        joint.child("child").text("link"),
        joint.origin(),
        axis / np.linalg.norm(axis),
        lower,
        upper,
        joint,
        *_leader(joint, joints),
    )


def _travel(joint: Attributes, kind: str) -> tuple[float, float]:
    if kind == "fixed":
        return 0.0, 0.0
    if kind == "continuous":
        return -np.inf, np.inf
    if not joint.has_child("limit"):
        raise SureReachError(f"{joint.owner} is {kind}, so it needs a <limit>")
    lower, upper = (joint.child("limit").number(name, 0.0) for name in ("lower", "upper"))
    require_finite([lower, upper], f"the <limit> of {joint.owner}")
    if lower > upper:
        raise SureReachError(
            f"the lower limit of {joint.owner}, {lower:g}, is above the upper, {upper:g}"
        )
    return lower, upper


def _leader(joint: Attributes, joints: dict[str, Attributes]) -> tuple[str, float, float]:
    """Follow `<mimic>` tags to the joint that moves by itself."""
    multiplier, offset, seen = 1.0, 0.0, {joint.text("name")}
    while joint.has_child("mimic") and joint.text("type") != "fixed":
        mimic = joint.child("mimic")
        if (leader := mimic.text("joint")) not in joints:
            raise SureReachError(f"{joint.owner} mimics {leader!r}, which is no joint")
        if leader in seen:
            raise SureReachError(f"joint {leader!r} mimics itself")
        offset += multiplier * mimic.number("offset", 0.0)
        multiplier *= mimic.number("multiplier", 1.0)
        require_finite([multiplier, offset], f"the <mimic> of {joint.owner}")
        seen.add(leader)
        joint = joints[leader]
    return joint.text("name"), multiplier, offset


def _joints_by_child(joints: list[TreeJoint], links: dict[str, TreeLink]) -> dict[str, TreeJoint]:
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


def _from_the_root(links: dict[str, TreeLink], above: dict[str, TreeJoint]) -> list[str]:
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
