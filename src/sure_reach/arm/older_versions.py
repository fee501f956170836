"""Saying in URDF 1.0 what later versions added, for the tools that know no more."""

from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement

from sure_reach.arm.attributes import Attributes, child_of, set_origin
from sure_reach.arm.poses import pose_of


def replace_quaternions(document: Element) -> None:
    """All versions know roll, pitch and yaw, while old parsers take a quaternion for no turn."""
    places = ("joint/origin[@quat_xyzw]/..", "link/*/origin[@quat_xyzw]/..")
    for element in [found for place in places for found in document.findall(place)]:
        set_origin(element, Attributes(element, f"a <{element.tag}>").origin())


def to_version_1_0(document: Element) -> None:
    """Jazzy's robot_state_publisher and RViz refuse any other version, and know no capsule."""
    replace_quaternions(document)
    document.attrib.pop("version", None)
    for link in document.findall("link"):
        for item in link.findall("*/geometry/capsule/../.."):
            link.extend(_caps(item))
            child_of(child_of(item, "geometry"), "capsule").tag = "cylinder"
    for limit in document.findall("joint/limit"):  # 1.0 requires these two
        limit.attrib = {"effort": "0", "velocity": "0"} | limit.attrib
    for safety in document.findall("joint/safety_controller"):
        safety.attrib = {"k_velocity": "0"} | safety.attrib


def _caps(item: Element) -> list[Element]:
    """The spheres at the ends of a visual or collision element's capsule."""
    attributes = Attributes(item, "a capsule")
    capsule, caps = attributes.child("geometry").child("capsule"), [deepcopy(item), deepcopy(item)]
    for cap, end in zip(caps, (-0.5, 0.5), strict=True):
        shift = pose_of([0, 0, end * capsule.number("length")], [0, 0, 0])
        set_origin(cap, attributes.origin() @ shift)
        cap.attrib.pop("name", None)
        (geometry := child_of(cap, "geometry")).clear()
        SubElement(geometry, "sphere", radius=capsule.text("radius"))
    return caps
